import { formatNs, formatTick } from "../util/format";
import type { Box } from "./layout";

export function Details({ box }: { box: Box }) {
  const { label, kind, detail, start, end, track, partner } = box;
  const facts = [kind !== label && kind, `${track.group} ${track.name}`, `at ${formatTick(start / 1e6, 0.001)}`];
  const submitted = partner && partner.top > box.top;
  return (
    <span class="details" data-tone={box.tone}>
      <b>
        {label} · {formatNs(end - start)}
      </b>
      {detail && <span>{detail}</span>}
      <span class="muted">{facts.filter(Boolean).join(" · ")}</span>
      {partner && (
        <span class="muted">
          {submitted
            ? `its work began ${formatNs(partner.start - start)} later`
            : `submitted by ${partner.label}, ${formatNs(start - partner.start)} earlier`}
        </span>
      )}
    </span>
  );
}
