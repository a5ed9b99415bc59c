#pragma once

#include "collector/startup/plan_builder.h"

namespace coldtrace {

PlanBuilder::Plan make_plan(const std::vector<std::string>& traces);
void write_plan(const PlanBuilder::Plan& plan, const std::string& path);

}  // namespace coldtrace
