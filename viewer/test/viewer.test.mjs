// The suites are imported, and not run as files of their own, so that they share the browsers.
import "./schema.mjs";
import "./overview.mjs";
import "./jobs.mjs";
import "./tables.mjs";
import "./findings.mjs";
import "./timeline.mjs";
import "./page.mjs";
import "./hostile.mjs";
import "./live.mjs";
