import type { ComponentChildren } from "preact";
import { useContext, useEffect, useRef, useState } from "preact/hooks";
import uPlot from "uplot";
import type { Span } from "../data";
import { actOnKey, useWidth } from "../util/hooks";
import { clamp } from "../util/numbers";
import { ThemeContext } from "../util/theme";
import { Tooltip } from "../util/Tooltip";
import { type Axes, axesFor } from "./axes";

/** Something in a chart that the pointer or the keys can reach. */
export interface Target extends Span {
  y: number;
  describe: () => ComponentChildren;
  open?: () => void;
}

export interface Plan extends Axes {
  height: number;
  paint: (plot: uPlot) => void;
  /** Rows of targets, from the top down, each in order. */
  targets: Target[][];
  /** The row at that value of the upright axis, if there are several. */
  rowAt?: (y: number) => number;
}

interface Props {
  label: string;
  plan: Plan;
  range?: Span;
  setRange?: (range?: Span) => void;
}

const REACH_PX = 4;

/** The highest of those near the pointer, so that a spike can be hit among many steps. */
function targetUnder(plot: uPlot, plan: Plan, left: number, top: number): Target | undefined {
  const row = plan.targets[plan.rowAt?.(plot.posToVal(top, "y")) ?? 0] ?? [];
  const [x, reach] = [plot.posToVal(left, "x"), plot.posToVal(REACH_PX, "x") - plot.posToVal(0, "x")];
  const near = row.filter((one) => one.start_ms <= x + reach && one.end_ms >= x - reach);
  const wide = near.find((one) => one.start_ms <= x && one.end_ms >= x && one.end_ms - one.start_ms > reach);
  return wide ?? near.sort((a, b) => b.y - a.y)[0];
}

const middleOf = (span: Span) => (span.start_ms + span.end_ms) / 2;

function neighbourOf(plan: Plan, from: Target | undefined, along: number, down: number): Target | undefined {
  const rows = plan.targets.filter((row) => row.length > 0);
  const index = from ? rows.findIndex((row) => row.includes(from)) : -1;
  if (!from || index < 0) return rows[0]?.[0];
  const row = rows[clamp(index + down, 0, rows.length - 1)]!;
  if (down !== 0) return row.find((one) => one.end_ms >= middleOf(from)) ?? row.at(-1);
  return row[clamp(row.indexOf(from) + along, 0, row.length - 1)];
}

export function Chart({ label, plan, range, setRange }: Props) {
  const holder = useRef<HTMLDivElement>(null);
  const width = useWidth(holder);
  const theme = useContext(ThemeContext);
  const [plot, setPlot] = useState<uPlot>();
  const [target, setTarget] = useState<Target>();
  const anchor = useRef<Target>(undefined);

  useEffect(() => {
    if (width === 0) return undefined;
    const select = (made: uPlot) => {
      const { left, width: length } = made.select;
      if (length > 0) setRange?.({ start_ms: made.posToVal(left, "x"), end_ms: made.posToVal(left + length, "x") });
      made.setSelect({ left: 0, top: 0, width: 0, height: 0 }, false);
    };
    const options: uPlot.Options = {
      width,
      height: plan.height,
      padding: [plan.headroom ?? 6, 18, 0, 0],
      legend: { show: false },
      cursor: { x: false, y: false, points: { show: false }, drag: { x: Boolean(setRange), setScale: false, dist: 4 } },
      scales: {
        x: { time: false, range: () => plan.xRange },
        y: { distr: plan.isLog ? 3 : 1, range: () => plan.yRange },
      },
      axes: axesFor(plan),
      series: [{}, { paths: () => null, points: { show: false } }],
      hooks: { draw: [plan.paint], ready: [setPlot], setSelect: [select] },
    };
    const made = new uPlot(options, [plan.xRange, plan.yRange], holder.current!);
    made.over.addEventListener("click", (event) => targetUnder(made, plan, event.offsetX, event.offsetY)?.open?.());
    made.over.addEventListener("pointermove", (event) =>
      setTarget(targetUnder(made, plan, event.offsetX, event.offsetY)),
    );
    made.over.addEventListener("pointerleave", () => {
      if (!made.root.closest(":focus-visible")) setTarget(undefined);
    });
    return () => made.destroy();
  }, [plan, width, theme, setRange]);

  function onKeyDown(event: KeyboardEvent) {
    const move =
      (along: number, down = 0) =>
      () => {
        const next = neighbourOf(plan, target, along, down);
        const from = (anchor.current = event.shiftKey ? (anchor.current ?? target ?? next) : undefined);
        setTarget(next);
        if (from && next)
          setRange?.({ start_ms: Math.min(from.start_ms, next.start_ms), end_ms: Math.max(from.end_ms, next.end_ms) });
      };
    const page = Math.ceil((plan.targets[0]?.length ?? 0) / 10);
    actOnKey(event, {
      ...{
        ArrowLeft: move(-1),
        ArrowRight: move(1),
        PageUp: move(-page),
        PageDown: move(page),
        Home: move(-Infinity),
        End: move(Infinity),
      },
      ...(plan.rowAt && { ArrowUp: move(0, -1), ArrowDown: move(0, 1) }),
      Enter: target?.open,
      Escape: range && (() => setRange?.()),
    });
  }

  const at = (value: number, axis: "x" | "y") =>
    plot!.valToPos(clamp(value, ...(axis === "x" ? plan.xRange : plan.yRange)), axis, true) / uPlot.pxRatio;
  const band = (span: Span) => ({
    left: `${at(span.start_ms, "x")}px`,
    width: `${at(span.end_ms, "x") - at(span.start_ms, "x")}px`,
    top: `${plot!.bbox.top / uPlot.pxRatio}px`,
    height: `${plot!.bbox.height / uPlot.pxRatio}px`,
  });
  return (
    <div
      class={target?.open ? "chart opens" : "chart"}
      style={{ height: `${plan.height}px` }}
      tabIndex={0}
      role="application"
      aria-label={`${label}. Arrow keys go through it.`}
      data-start={plan.xRange[0]}
      data-end={plan.xRange[1]}
      onKeyDown={onKeyDown}
      onBlur={() => setTarget(undefined)}
    >
      <div ref={holder} />
      {plot && range && <span class="range-band" style={band(range)} />}
      {plot && target && <span class="target-band" style={band(target)} />}
      <div aria-live="polite">
        {plot && target && (
          <Tooltip x={at(middleOf(target), "x")} y={at(target.y, "y")} width={width}>
            {target.describe()}
          </Tooltip>
        )}
      </div>
    </div>
  );
}
