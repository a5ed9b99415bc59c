import type uPlot from "uplot";
import { formatTick } from "../util/format";
import { canvasFont, themed } from "../util/theme";

type Format = (value: number, step: number) => string;

/** By default, both are times. */
export interface Axes {
  xRange: [number, number];
  yRange: [number, number];
  isLog?: boolean;
  formatX?: Format;
  formatY?: Format;
  yTicks?: number[];
  /** For labels above the plot, in pixels. */
  headroom?: number;
}

function logTicks(least: number, most: number): number[] {
  const factors = most / least < 300 ? [1, 3] : [1];
  const ticks = [];
  for (let power = Math.floor(Math.log10(least)); 10 ** power <= most; ++power) {
    ticks.push(...factors.map((factor) => factor * 10 ** power));
  }
  return ticks.filter((tick) => tick >= least && tick <= most);
}

export function axesFor({ yRange, isLog, formatX = formatTick, formatY = formatTick, yTicks }: Axes): uPlot.Axis[] {
  const common: uPlot.Axis = {
    stroke: themed("muted"),
    font: canvasFont(),
    grid: { stroke: themed("grid"), width: 1 },
    ticks: { show: false },
    gap: 5,
  };
  const splits = isLog ? logTicks(...yRange) : yTicks;
  return [
    {
      ...common,
      size: 22,
      space: 64,
      values: (_plot, ticks, _axis, _space, step) => ticks.map((x) => formatX(x, step)),
    },
    {
      ...common,
      ...(splits ? { splits, filter: (_, all) => all, space: 1 } : { space: 28 }),
      size: 58,
      values: (_plot, ticks, _axis, _space, step) => ticks.map((y) => formatY(y, isLog ? y : step)),
    },
  ];
}
