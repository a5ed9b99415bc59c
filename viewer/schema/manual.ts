// Writes docs/reference/json.md from the schema.
import { KindGuard, type TObject, type TSchema } from "@sinclair/typebox";
import { Comparison, FixResult } from "./comparison";
import { Report } from "./report";

const HEAD = `# The JSON reports

<!-- Generated from viewer/schema by scripts/reference. -->

Fields that do not apply are left out, and later releases may add fields and values. Times are in milliseconds. Those named
\`_at_ms\` and \`since_ms\` count from the first GPU call of the trace.
`;

const code = (name: string) => `\`${name}\``;
const itemOf = (schema: TSchema): TSchema => (KindGuard.IsArray(schema) ? schema.items : schema);
const nameOf = (name: string, schema: TSchema) => (KindGuard.IsArray(schema) ? `${name}[]` : name);
const linkTo = (title: string) =>
  `[${title.toLowerCase()}](#${title.toLowerCase().replace(/`/g, "").replace(/ /g, "-")})`;

function valuesOf(schema: TSchema): string[] {
  const options = KindGuard.IsUnion(schema) ? schema.anyOf : [schema];
  return options.flatMap((option) => (KindGuard.IsLiteral(option) ? code(String(option.const)) : []));
}

const hasOwnRows = (schema: TSchema) =>
  KindGuard.IsObject(schema) &&
  !schema.title &&
  schema.isListed !== false &&
  Object.values(schema.properties).some((field) => field.description);

/** What a field holds, beyond its description. Sections that it leads to are added to `found`. */
function contentOf(field: TSchema, found: Map<string, TObject>): string {
  const item = itemOf(field);
  if (!KindGuard.IsObject(item)) return valuesOf(item).join(", ");
  if (item.title) {
    if (!found.has(item.title)) found.set(item.title, item);
    return linkTo(item.title);
  }
  if (hasOwnRows(item) || item.isListed === false) return "";
  const children = Object.entries(item.properties).map(([name, child]) => {
    const content = contentOf(child, found);
    return code(nameOf(name, child)) + (content && ` (${content})`);
  });
  return children.join(", ");
}

function rowsOf(object: TObject, prefix: string, found: Map<string, TObject>): string[] {
  const rows: string[] = [];
  let names: string[] = [];
  for (const [name, field] of Object.entries(object.properties)) {
    const [path, item, content] = [prefix + nameOf(name, field), itemOf(field), contentOf(field, found)];
    if (field.description || !hasOwnRows(item)) names.push(code(path));
    if (field.description) {
      rows.push(`| ${names.join(", ")} | ${field.description} | ${content} |`);
      names = [];
    }
    if (hasOwnRows(item)) rows.push(...rowsOf(item as TObject, `${path}.`, found));
  }
  if (names.length > 0) throw new Error(`${names.join(", ")} needs a description`);
  return rows;
}

export function manual(): string {
  const found = new Map<string, TObject>();
  const written = new Map<string, string>();
  for (const root of [Report, Comparison, FixResult]) {
    found.set(root.title!, root);
    // A map's iterator also reaches the entries that are added meanwhile.
    for (const [title, object] of found) {
      const table = ["| Field | Meaning | Holds |", "|---|---|---|", ...rowsOf(object, "", found)].join("\n");
      written.set(title, [`## ${title}`, String(object.introduction), table].filter(Boolean).join("\n\n"));
    }
  }
  return `${HEAD}\n${[...written.values()].join("\n\n")}\n`;
}
