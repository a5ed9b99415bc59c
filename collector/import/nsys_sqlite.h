#pragma once

#include "collector/import/import.h"
#include "collector/import/records.h"

namespace coldtrace::foreign {

// Reads what `nsys export --type sqlite` writes.
Records read_nsys_sqlite(const std::string& path, const Listener& listener);

}  // namespace coldtrace::foreign
