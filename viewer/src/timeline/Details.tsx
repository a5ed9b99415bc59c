import type { Box } from "../model/scene";
import { formatAt, formatMs } from "../util/format";

/** Where the slice's edge leads, in words. */
function describeEdge({ start, end, row, cause, work }: Box): string | undefined {
  if (work) return `its work began ${formatMs(work.start - start)} later`;
  if (!cause) return undefined;
  if (row!.layer === "path") return `on ${cause.row!.group}, ${cause.row!.name}`;
  if (row!.layer === "stream") return `submitted by ${cause.style.label}, ${formatMs(start - cause.start)} earlier`;
  return cause.row!.layer === "stream"
    ? `waited for ${cause.style.label}, which ended ${formatMs(Math.max(end - cause.end, 0))} before it`
    : `waits for the work up to ${[cause.style.label, cause.style.detail].filter(Boolean).join(" · ")}`;
}

export function Details({ box, follow }: { box: Box; follow?: () => void }) {
  const {
    start,
    end,
    row,
    style: { label, kind, detail, tone },
  } = box;
  const facts = [kind !== label && kind, `${row!.group} ${row!.name}`, `at ${formatAt(start, end - start)}`];
  const edge = describeEdge(box);
  return (
    <span class="details" data-tone={tone}>
      <b>
        {label} · {formatMs(end - start)}
      </b>
      {detail && <span>{detail}</span>}
      <span class="muted">{facts.filter(Boolean).join(" · ")}</span>
      {edge &&
        (follow ? (
          <button class="edge" onClick={follow}>
            {edge} ›
          </button>
        ) : (
          <span class="muted">{edge}</span>
        ))}
    </span>
  );
}
