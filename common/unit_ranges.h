// The names of the ranges that the Python module makes. They are steps and requests without being asked for.
#pragma once

#include <string_view>

namespace coldtrace {

inline constexpr std::string_view kStepRange = "coldtrace.step";
inline constexpr std::string_view kRequestName = "coldtrace.request";
inline constexpr std::string_view kRequestRange = "coldtrace.request #";  // # stands for the id

}  // namespace coldtrace
