#include "collector/report/remedies.h"

#include "collector/report/first_call_remedies.h"
#include "collector/report/misaligned_remedies.h"
#include "collector/report/opencl_remedies.h"
#include "collector/report/spike_remedies.h"

namespace coldtrace {

std::string remedy_for(const Finding& finding, const ProcessSummary& process) {
  if (std::string own = is_about_opencl(finding, process.info) ? opencl_remedy(finding) : ""; !own.empty())
    return own;
  return std::visit([&](const auto& detail) { return remedy(finding, detail, process); }, finding.detail);
}

}  // namespace coldtrace
