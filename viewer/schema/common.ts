import { fields, integer, list, number, oneOf, optional, section, text } from "./fields";

export const Category = oneOf([
  "gpu",
  "copy",
  "collective",
  "launch",
  "host",
  "input",
  "blocked",
  "preempted",
  "init",
  "tracer",
  "unknown",
]);

export const Basis = oneOf(["measured", "inferred"]);

export const Budget = list(fields({ category: Category, ms: number(), share: number() }));

export const PROCESS = {
  pid: integer(),
  rank: optional(integer("The process")),
};

export const Peer = fields({ pid: integer(), rank: optional(integer()), host: optional(text()) });

export const Site = section("A site", "A place in the traced program.", {
  function: optional(text()),
  file: optional(text()),
  line: optional(integer("Without line information, `file` is the binary")),
  offset: optional(integer("Into that binary")),
});
