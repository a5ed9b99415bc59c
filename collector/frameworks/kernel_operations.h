// What a kernel's name tells of its work.
#pragma once

#include <string_view>

namespace coldtrace {

// Such as "matrix products"; empty if the name does not tell.
std::string_view operation_of(std::string_view kernel);

// True for a product of fp32 matrices that does not use the tensor cores.
bool is_fp32_product(std::string_view kernel);

}  // namespace coldtrace
