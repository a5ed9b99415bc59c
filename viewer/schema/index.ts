// The one description of coldtrace's JSON. The viewer's types and docs/reference/json.md come from it, and the tests hold the command's output against it.
export { Value } from "@sinclair/typebox/value";
export { Comparison, FixResult } from "./comparison";
export { manual } from "./manual";
export { ComparisonPage, Timelines, TracePage } from "./page";
export { Report } from "./report";
