import { existsSync } from "node:fs";
import { delimiter, join } from "node:path";
import { chromium, firefox } from "playwright-core";

const onPath = (...names) =>
  (process.env.PATH ?? "")
    .split(delimiter)
    .flatMap((folder) => names.map((name) => join(folder, name)))
    .find(existsSync);

export const PROGRAMS = { chromium: onPath("chromium"), firefox: onPath("firefox-esr", "firefox") };

const CHROMIUM_FLAGS = [
  ...["--disable-gpu", "--disable-quic", "--no-first-run", "--disable-background-networking"],
  ...["--disable-component-update", "--disable-sync"],
];

// Playwright is held at 1.64, since later ones send a command that Firefox's extended-support release lacks.
export const launch = (engine) =>
  engine === "chromium"
    ? chromium.launch({ executablePath: PROGRAMS.chromium, args: CHROMIUM_FLAGS })
    : firefox.launch({ executablePath: PROGRAMS.firefox, channel: "moz-firefox" });
