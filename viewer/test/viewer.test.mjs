// The suites are imported, and not run as files of their own, so that they share one browser.
import "./findings.mjs";
import "./timeline.mjs";
import "./page.mjs";
import "./hostile.mjs";
import "./live.mjs";
