import { useLayoutEffect, useMemo } from "preact/hooks";
import type { PageData } from "../data";
import { findingAnchor, go } from "../page/route";
import { counted } from "../util/format";
import { usePageKeys } from "../util/hooks";
import { clamp } from "../util/numbers";
import { holdInView } from "../util/scroll";
import { Card } from "./Card";
import { entriesOf } from "./entry";
import { NoFindings } from "./NoFindings";
import { Ranking } from "./Ranking";

export function Findings({ data, chosen }: { data: PageData; chosen?: number }) {
  const entries = useMemo(() => entriesOf(data), [data]);
  const position = entries.findIndex((entry) => entry.exhibit.id === chosen);

  function move(by: number) {
    const next = entries[clamp(position + by, 0, entries.length - 1)];
    if (next) go(findingAnchor(next.exhibit.id));
  }
  usePageKeys({ j: () => move(1), k: () => move(-1), Escape: position < 0 ? undefined : () => go("findings") });

  useLayoutEffect(() => {
    const card = chosen === undefined ? null : document.getElementById(findingAnchor(chosen));
    card?.focus({ preventScroll: true });
    return card ? holdInView(card, "start") : undefined;
  }, [chosen]);

  return (
    <>
      {chosen !== undefined && position < 0 && (
        <p class="caveats" role="status">
          The finding in this link is {data.live ? "no longer listed" : "not on this page"}.
        </p>
      )}
      {entries.length === 0 ? (
        <NoFindings data={data} />
      ) : (
        <div class="findings">
          <Ranking entries={entries} chosen={chosen} />
          <div class="cards">
            {entries.map((entry, index) => (
              <Card key={entry.exhibit.id} entry={entry} texts={data.texts} chosen={index === position} />
            ))}
            {data.findings_left_out > 0 && (
              <p class="muted">
                This page leaves out {counted(data.findings_left_out, "lesser finding")}.{" "}
                <code>{data.live ? "/findings" : "coldtrace report --json"}</code> has them all.
              </p>
            )}
          </div>
        </div>
      )}
    </>
  );
}
