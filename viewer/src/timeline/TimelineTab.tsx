import { useEffect, useMemo, useRef } from "preact/hooks";
import type { Focus, Process, Span } from "../data";
import { budgetOf, stepEndingAt, stepsOf } from "../model/steps";
import { usePage } from "../page/context";
import type { Route } from "../page/route";
import { inStackOrder, partsOf, Stack } from "../pictures/Stack";
import { Timeline } from "./Timeline";

function focusOn(process: Process, span: Span): Focus {
  const isStep = ({ start_ms, end_ms, ms }: Focus) =>
    Math.abs(end_ms - span.end_ms) < 2e-6 &&
    [start_ms, end_ms - ms].some((start) => Math.abs(start - span.start_ms) < 2e-6);
  const steps = [stepEndingAt(process, span.end_ms), ...stepsOf(process).charted];
  return (
    steps.find((step) => step && isStep(step.worst))?.worst ?? {
      ...span,
      kind: "moment",
      ms: span.end_ms - span.start_ms,
    }
  );
}

function Budgets({ process, steps }: { process: Process; steps: Focus[] }) {
  const found = steps.flatMap((focus) => stepEndingAt(process, focus.end_ms) ?? []);
  if (found.length < steps.length) return null;
  return (
    <div class="halves budgets">
      {found.map((step, position) => (
        <figure key={position}>
          <figcaption>{position === 0 ? "This step's budget" : "The usual step's"}</figcaption>
          <Stack
            parts={inStackOrder(partsOf(budgetOf([step])))}
            wholeMs={Math.max(...found.map(({ meanMs }) => meanMs))}
          />
        </figure>
      ))}
    </div>
  );
}

/** Without a place it shows the selected range, or else a usual step, or else the whole run. */
export function TimelineTab({ index, place }: { index: number; place?: Route["place"] }) {
  const { data, range } = usePage();
  const process = data.processes[index]!;
  const { start_ms, end_ms } = place ?? range ?? process.usual ?? process.life;
  const focus = useMemo(() => focusOn(process, { start_ms, end_ms }), [process, start_ms, end_ms]);
  const usual = focus.kind === "step" && process.usual?.end_ms !== focus.end_ms ? process.usual : undefined;

  const panel = useRef<HTMLElement>(null);
  useEffect(() => {
    if (!place) return;
    panel.current!.querySelector("canvas")!.focus({ preventScroll: true });
    panel.current!.scrollIntoView({ block: "nearest" });
  }, [place]);
  return (
    <section class="panel alone" ref={panel}>
      <Timeline key={`${index} ${start_ms} ${end_ms}`} {...{ index, focus, usual }} />
      {focus.kind === "step" && <Budgets process={process} steps={usual ? [focus, usual] : [focus]} />}
    </section>
  );
}
