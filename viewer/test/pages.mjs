// Has the built coldtrace write the pages under test.
import { execFileSync } from "node:child_process";
import { existsSync, mkdirSync, mkdtempSync, readFileSync, rmSync, writeFileSync } from "node:fs";
import { tmpdir } from "node:os";
import { join, resolve } from "node:path";
import { fileURLToPath, pathToFileURL } from "node:url";

export const root = fileURLToPath(new URL("../..", import.meta.url));
const tree = resolve(process.env.COLDTRACE_TREE ?? join(root, "build"));
const scratch = mkdtempSync(join(tmpdir(), "coldtrace-viewer-"));
process.on("exit", () => rmSync(scratch, { recursive: true }));

const DATA = /(?<=<script type="application\/json" id="data">).*?(?=<\/script>)/s;
const TIMELINES = /(?<=<script type="application\/json" id="timelines">).*?(?=<\/script>)/s;

export const coldtrace = (...words) =>
  execFileSync(join(tree, "bin/coldtrace"), words, {
    cwd: join(root, "tests"),
    stdio: "pipe",
    encoding: "utf8",
    maxBuffer: 1e8,
  });

function pageAt(path, inputs) {
  const html = readFileSync(path, "utf8");
  const [data, timelines] = [DATA, TIMELINES].map((pattern) => JSON.parse(pattern.exec(html)[0]));
  return { url: pathToFileURL(path).href, html, data, timelines, inputs };
}

/** The inputs are traces, from the folder of the tests, and options. */
export function view(...inputs) {
  const path = join(scratch, `${inputs.join("").replace(/\W/g, "").slice(-150)}.html`);
  if (!existsSync(path)) coldtrace("view", ...inputs, "--no-open", "-o", path);
  return pageAt(path, inputs);
}

export const reportOf = ({ inputs }) => JSON.parse(coldtrace("report", "--json", ...inputs));

export function query({ inputs }, sql) {
  const database = join(scratch, "export.db");
  coldtrace("export", ...inputs, "--format", "sqlite", "--force", "-o", database);
  const program =
    "import json, sqlite3, sys; print(json.dumps(sqlite3.connect(sys.argv[1]).execute(sys.argv[2]).fetchall()))";
  return JSON.parse(execFileSync("python3", ["-c", program, database, sql], { encoding: "utf8" }));
}

export const recorded = (name) => view(`recordings/${name}.ctrace`);

export const RUNS = {
  healthy: () => view("steady/recordings/torch_healthy.0.ctrace"),
  loader: () => view("steady/recordings/torch_few_workers.0.ctrace"),
  cold: () => view("real/recordings/flax_training.0.light.ctrace"),
  server: () => view("steady/recordings/torch_token_server.0.ctrace", "--request", "request"),
  hung: () => view("jobs/recordings/ddp_classifier.sleep-then-wait.nccl.4.light.ctrace"),
};

export const linkTo = ({ url, data }, wanted) => `${url}#finding-${data.report.findings.findIndex(wanted) + 1}`;

const inert = (value) => () => JSON.stringify(value).replaceAll("<", "\\u003c");

export const htmlWith = (data, timelines = null) =>
  recorded("F1-launch").html.replace(TIMELINES, inert(timelines)).replace(DATA, inert(data));

/** For what no recording holds. */
export function madeUp(name, data, timelines) {
  const path = join(scratch, `${name}.html`);
  writeFileSync(path, htmlWith(data, timelines));
  return pageAt(path);
}

/** A new folder of traces. Rank 5 is late, if there is one. */
export function constructedJob(name, ranks, steps) {
  const folder = join(scratch, name);
  rmSync(folder, { recursive: true, force: true });
  mkdirSync(folder);
  execFileSync(join(tree, "testing/construct_job"), [folder, ranks, steps, 5, 4000, 50].map(String));
  return folder;
}

let large;

/** It has more events than a page has room for. */
export const largeJob = (...options) => view((large ??= constructedJob("large", 8, 1800)), ...options);

/** A PyTorch profile, in microseconds. Every 50th step stalls for `stall`. */
function profile({ rank, kernel = "scale", stall = 0, steps = 400, from = 1000, runs = 270, lag = 0 }) {
  const pid = 100 + rank;
  const traceEvents = [{ ph: "X", cat: "cpu_op", name: "aten::add", pid, tid: pid, ts: from, dur: 5 }];
  for (let step = 0, ts = from; step < steps; ++step, ts += 300 + (step % 50 === 25 ? stall : 0)) {
    const [host, correlation] = [{ ph: "X", cat: "cuda_runtime", pid, tid: pid }, 2 * step + 1];
    const args = { correlation, device: 0, stream: 7 };
    traceEvents.push(
      { ...host, name: "cudaLaunchKernel", ts, dur: 10, args: { correlation } },
      { ph: "X", cat: "kernel", pid: 0, tid: 7, name: kernel, ts: ts + 15 + lag, dur: runs, args },
    );
    if (lag === 0)
      traceEvents.push({
        ...host,
        name: "cudaDeviceSynchronize",
        ts: ts + 12,
        dur: runs + 10,
        args: { correlation: correlation + 1 },
      });
  }
  return { distributedInfo: { rank }, traceEvents };
}

export function profiled(name, ranks) {
  const folder = join(scratch, name);
  mkdirSync(folder, { recursive: true });
  ranks.forEach((options, rank) =>
    writeFileSync(join(folder, `${rank}.json`), JSON.stringify(profile({ rank, ...options }))),
  );
  return view(folder);
}

/** The address of a page that holds what the Python module gives a notebook. */
export function inNotebook(trace) {
  const program = "import coldtrace, sys; print(coldtrace.report(sys.argv[1])._repr_html_())";
  const env = { ...process.env, PYTHONPATH: join(root, "python"), PATH: `${join(tree, "bin")}:${process.env.PATH}` };
  const frame = execFileSync("python3", ["-B", "-c", program, join(root, "tests", trace)], { env, maxBuffer: 1e8 });
  const path = join(scratch, "notebook.html");
  writeFileSync(path, `<!doctype html><meta charset="utf-8"><main>${frame}</main>`);
  return pathToFileURL(path).href;
}
