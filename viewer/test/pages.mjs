// Has the built coldtrace write the pages under test.
import { execFileSync } from "node:child_process";
import { existsSync, mkdtempSync, readFileSync, rmSync, writeFileSync } from "node:fs";
import { tmpdir } from "node:os";
import { join, resolve } from "node:path";
import { fileURLToPath, pathToFileURL } from "node:url";

const root = fileURLToPath(new URL("../..", import.meta.url));
const binary = resolve(process.env.COLDTRACE_TREE ?? join(root, "build"), "bin/coldtrace");
const scratch = mkdtempSync(join(tmpdir(), "coldtrace-viewer-"));
process.on("exit", () => rmSync(scratch, { recursive: true }));

const DATA = /(?<=<script type="application\/json" id="data">).*?(?=<\/script>)/s;

function pageAt(path) {
  const html = readFileSync(path, "utf8");
  return { url: pathToFileURL(path).href, html, data: JSON.parse(DATA.exec(html)[0]) };
}

function view(name, inputs) {
  const path = join(scratch, `${name}.html`);
  if (!existsSync(path)) execFileSync(binary, ["view", ...inputs, "--no-open", "-o", path], { stdio: "pipe" });
  return pageAt(path);
}

export const recorded = (name) => view(name, [join(root, "tests/recordings", `${name}.ctrace`)]);

export const withRequests = () =>
  view("requests", [join(root, "tests/steady/recordings/torch_token_server.0.ctrace"), "--request", "request"]);

export const htmlWith = (data) =>
  recorded("demo").html.replace(DATA, () => JSON.stringify(data).replaceAll("<", "\\u003c"));

/** For what no recording holds. */
export function madeUp(name, data) {
  const path = join(scratch, `${name}.html`);
  writeFileSync(path, htmlWith(data));
  return pageAt(path);
}

/** A PyTorch profile of 400 steps, in microseconds. Every 50th step stalls for `stall`. */
function profile({ rank, kernel = "scale", stall = 0 }) {
  const traceEvents = [];
  const pid = 100 + rank;
  for (let step = 0, ts = 1000; step < 400; ++step, ts += 300 + (step % 50 === 25 ? stall : 0)) {
    const [host, correlation] = [{ ph: "X", cat: "cuda_runtime", pid, tid: pid }, 2 * step + 1];
    const args = { correlation, device: 0, stream: 7 };
    traceEvents.push(
      { ...host, name: "cudaLaunchKernel", ts, dur: 10, args: { correlation } },
      { ph: "X", cat: "kernel", pid: 0, tid: 7, name: kernel, ts: ts + 15, dur: 270, args },
      { ...host, name: "cudaDeviceSynchronize", ts: ts + 12, dur: 280, args: { correlation: correlation + 1 } },
    );
  }
  return { distributedInfo: { rank }, traceEvents };
}

export function profiled(name, ranks) {
  const inputs = ranks.map((options, rank) => {
    const path = join(scratch, `${name}-${rank}.json`);
    writeFileSync(path, JSON.stringify(profile({ rank, ...options })));
    return path;
  });
  return view(name, inputs);
}
