// Bundles the viewer into one page: node build.mjs OUT.html. coldtrace puts a trace's JSON in the placeholders' stead.
import { createHash } from "node:crypto";
import { readFileSync, writeFileSync } from "node:fs";
import { fileURLToPath } from "node:url";
import { buildSync } from "esbuild";

const PLACEHOLDERS = ["@DATA@", "@TIMELINES@"];
const BUNDLED = ["preact", "uplot"];

const pathOf = (relative) => fileURLToPath(new URL(relative, import.meta.url));
const hashOf = (text) => `'sha256-${createHash("sha256").update(text).digest("base64")}'`;
const noticeOf = (name) => `${name}\n\n${readFileSync(pathOf(`node_modules/${name}/LICENSE`), "utf8")}`;

function bundle(entry) {
  const options = { bundle: true, minify: true, write: false, format: "iife", target: "es2022" };
  return buildSync({ entryPoints: [pathOf(entry)], ...options }).outputFiles[0].text;
}

const output = process.argv[2];
if (!output) throw new Error("usage: node build.mjs OUT.html");

const script = bundle("src/main.tsx");
const style = bundle("src/styles/index.css");
const icon = readFileSync(pathOf("src/page/icon.svg")).toString("base64");
const policy = [
  "default-src 'none'",
  `script-src ${hashOf(script)}`,
  `style-src ${hashOf(style)}`,
  "img-src data:",
  "connect-src 'self'",
  "base-uri 'none'",
  "form-action 'none'",
];

const page = `<!doctype html>
<html lang="en">
<head>
<meta charset="utf-8">
<meta http-equiv="Content-Security-Policy" content="${policy.join("; ")}">
<meta name="viewport" content="width=device-width, initial-scale=1">
<title>coldtrace</title>
<link rel="icon" href="data:image/svg+xml;base64,${icon}">
<style>${style}</style>
</head>
<body>
<noscript>This page needs JavaScript. <code>coldtrace report</code> gives the same findings as text.</noscript>
<div id="app"></div>
<script type="application/json" id="data">${PLACEHOLDERS[0]}</script>
<script type="application/json" id="timelines">${PLACEHOLDERS[1]}</script>
<script>${script}</script>
<!-- This page includes these libraries.

${BUNDLED.map(noticeOf).join("\n")}-->
</body>
</html>
`;

for (const placeholder of PLACEHOLDERS) {
  if (page.split(placeholder).length !== 2) throw new Error(`${placeholder} must occur exactly once in the page`);
}
writeFileSync(output, page);
