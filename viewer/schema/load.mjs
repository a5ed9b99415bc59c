// The schema, for Node.js. Run as a program, it prints docs/reference/json.md.
import { fileURLToPath } from "node:url";
import { buildSync } from "esbuild";

const entry = fileURLToPath(new URL("index.ts", import.meta.url));
const [bundle] = buildSync({ entryPoints: [entry], bundle: true, write: false, format: "esm" }).outputFiles;
export const schema = await import(`data:text/javascript;base64,${Buffer.from(bundle.contents).toString("base64")}`);

/** The first thing in the value that the schema of that name does not allow, in words. */
export function faultIn(name, value) {
  const error = schema.Value.Errors(schema[name], value).First();
  return error && `${error.path}: ${error.message}`;
}

if (process.argv[1] === fileURLToPath(import.meta.url)) process.stdout.write(schema.manual());
