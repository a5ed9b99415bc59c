import { useLayoutEffect, useRef } from "preact/hooks";
import { usePage } from "../page/context";
import { findingAnchor, go } from "../page/route";
import { counted } from "../util/format";
import { usePageKeys } from "../util/hooks";
import { clamp } from "../util/numbers";
import { holdInView } from "../util/scroll";
import { Card } from "./Card";
import { type Entry, isLinkedAs } from "./entry";
import { NoFindings } from "./NoFindings";

export function Findings({ entries, chosen }: { entries: Entry[]; chosen?: number }) {
  const { data } = usePage();
  const position = entries.findIndex((entry) => isLinkedAs(entry.exhibit, chosen));
  const chosenId = entries[position]?.exhibit.id;
  // On the live page, a finding is new until it has been chosen.
  const seen = useRef(new Set(entries.map(({ exhibit }) => exhibit.id))).current;
  if (chosenId !== undefined) seen.add(chosenId);
  const unseen = entries.filter(({ exhibit }) => !seen.has(exhibit.id));

  function move(by: number) {
    const next = entries[clamp(position + by, 0, entries.length - 1)];
    if (next) go(findingAnchor(next.exhibit.id));
  }
  usePageKeys({ j: () => move(1), k: () => move(-1), Escape: position < 0 ? undefined : () => go("findings") });

  useLayoutEffect(() => {
    const card = chosenId === undefined ? null : document.getElementById(findingAnchor(chosenId));
    card?.focus({ preventScroll: true });
    return card ? holdInView(card, "start") : undefined;
  }, [chosenId]);

  useLayoutEffect(() => {
    if (data.live) document.title = unseen.length > 0 ? `(${unseen.length} new) ${data.title}` : data.title;
  }, [unseen.length]);

  const cardOf = (entry: Entry) => (
    <Card key={entry.exhibit.id} entry={entry} chosen={entry.exhibit.id === chosenId} isNew={unseen.includes(entry)} />
  );
  const minor = entries.filter((entry) => !entry.isLeading);
  return (
    <section class="cards" aria-label="Findings">
      {chosen !== undefined && position < 0 && (
        <p class="caveats" role="status">
          The finding in this link is {data.live ? "no longer listed" : "not on this page"}.
        </p>
      )}
      {minor.length === entries.length && <NoFindings data={data} />}
      {entries.filter((entry) => entry.isLeading).map(cardOf)}
      {minor.length > 0 && <h2 class="minor">Ordinary start-up and lesser findings</h2>}
      {minor.map(cardOf)}
      {data.findings_left_out > 0 && (
        <p class="muted">
          This page leaves out {counted(data.findings_left_out, "lesser finding")}.{" "}
          <code>{data.live ? "/findings" : "coldtrace report --json"}</code> has them all.
        </p>
      )}
    </section>
  );
}
