import type { ComponentChildren } from "preact";
import { useContext, useEffect, useRef, useState } from "preact/hooks";
import uPlot from "uplot";
import { formatMs, formatTick, grouped } from "../util/format";
import { useWidth } from "../util/hooks";
import { nearest } from "../util/numbers";
import { ThemeContext } from "../util/theme";
import { Tooltip } from "../util/Tooltip";
import { axesFor, timeScale } from "./axes";
import { paintDots, type Point } from "./marks";

const HEIGHT = 180;
const HOVER_PX = 24;

/** Steps as dots, with a time on the upright axis. */
export interface Plan {
  xRange: [number, number];
  formatX: (value: number, step: number) => string;
  spikes: Point[];
  /** They can be hovered, and the axis holds them, but `paint` must draw them. */
  steps: Point[];
  /** More times that the axis must hold. */
  levels: number[];
  /** Rules out a log axis. */
  linear?: boolean;
  paint: (plot: uPlot) => void;
}

function pointUnderCursor(plot: uPlot, plan: Plan): Point | undefined {
  const { left = -1, top = -1 } = plot.cursor;
  if (left < 0) return undefined;
  const distance = (point: Point) => Math.hypot(plot.valToPos(point.x, "x") - left, plot.valToPos(point.y, "y") - top);
  return plan.spikes[nearest(plan.spikes, distance, HOVER_PX)] ?? plan.steps[nearest(plan.steps, distance, HOVER_PX)];
}

interface Props {
  name: string;
  caption: string;
  legend?: ComponentChildren;
  plan: Plan;
}

export function Chart({ name, caption, legend, plan }: Props) {
  const holder = useRef<HTMLDivElement>(null);
  const width = useWidth(holder);
  const theme = useContext(ThemeContext);
  const [hovered, setHovered] = useState<{ point: Point; x: number; y: number }>();
  // Outlives the plot, which is made anew for each theme, width and live update.
  const [zoom, setZoom] = useState<[number, number]>();

  useEffect(() => {
    if (width === 0) return undefined;
    const element = holder.current!;
    const { log, range } = timeScale(
      [...plan.spikes, ...plan.steps].map((point) => point.y).concat(plan.levels),
      plan.linear,
    );
    const radius = plan.spikes.length > 2000 ? 1.5 : plan.spikes.length > 100 ? 2.5 : 3.5;
    const options: uPlot.Options = {
      width,
      height: HEIGHT,
      padding: [16, 22, 0, 0],
      legend: { show: false },
      cursor: { y: false, points: { show: false }, drag: { x: true, setScale: false, dist: 4 } },
      scales: { x: { time: false, range: () => zoom ?? plan.xRange }, y: { distr: log ? 3 : 1, range: () => range } },
      axes: axesFor(log, plan.formatX),
      series: [{}, { paths: () => null, points: { show: false } }],
      hooks: {
        draw: [
          (plot) => {
            plan.paint(plot);
            element.dataset.spikes = String(paintDots(plot, plan.spikes, "spike", radius));
          },
        ],
        setCursor: [
          (plot) => {
            const point = pointUnderCursor(plot, plan);
            const at = (value: number, axis: string) => plot.valToPos(value, axis, true) / uPlot.pxRatio;
            setHovered(point && { point, x: at(point.x, "x"), y: at(point.y, "y") });
          },
        ],
        setSelect: [
          (plot) => {
            const { left, width: span } = plot.select;
            const [from, to] = [plot.posToVal(left, "x"), plot.posToVal(left + span, "x")];
            if (to - from > 1e-3) setZoom([from, to]);
          },
        ],
      },
    };
    const plot = new uPlot(options, [plan.xRange, range], element);
    return () => plot.destroy();
  }, [plan, width, theme, zoom]);

  return (
    <figure data-picture={name}>
      <figcaption>
        {caption}
        <span class="legend">{zoom ? <button onClick={() => setZoom(undefined)}>Show all</button> : legend}</span>
      </figcaption>
      <div class="chart" style={{ height: `${HEIGHT}px` }} onDblClick={() => setZoom(undefined)}>
        <div ref={holder} role="img" aria-label={caption} />
        {hovered && (
          <Tooltip x={hovered.x} y={hovered.y} width={width}>
            <b>{formatMs(hovered.point.ms)}</b> at {formatTick(hovered.point.atMs, 10)}
            {typeof hovered.point.step === "number" && `, step ${grouped(hovered.point.step)}`}
          </Tooltip>
        )}
      </div>
    </figure>
  );
}
