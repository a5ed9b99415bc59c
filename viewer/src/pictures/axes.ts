import type uPlot from "uplot";
import { formatTick } from "../util/format";
import { largest, smallest } from "../util/numbers";
import { canvasFont, themed } from "../util/theme";

// Beyond this ratio a linear axis would flatten the usual steps into its floor.
const LOG_FROM = 8;

export function timeScale(times: number[], linear = false): { log: boolean; range: [number, number] } {
  const positive = times.filter((ms) => ms > 0);
  const [least, most] = positive.length ? [smallest(positive), largest(positive)] : [1, 1];
  const log = !linear && most / least > LOG_FROM;
  return { log, range: log ? [least / 1.6, most * 1.6] : [0, most * 1.15] };
}

function logTicks(least: number, most: number): number[] {
  const factors = most / least < 300 ? [1, 3] : [1];
  const ticks = [];
  for (let power = Math.floor(Math.log10(least)); 10 ** power <= most; ++power) {
    ticks.push(...factors.map((factor) => factor * 10 ** power));
  }
  return ticks.filter((tick) => tick >= least && tick <= most);
}

export function axesFor(log: boolean, formatX: (value: number, step: number) => string): uPlot.Axis[] {
  const common: uPlot.Axis = {
    stroke: themed("muted"),
    font: canvasFont(),
    grid: { stroke: themed("grid"), width: 1 },
    ticks: { show: false },
    gap: 5,
  };
  const logSplits: uPlot.Axis = {
    splits: (_plot, _axis, least, most) => logTicks(least, most),
    filter: (_, all) => all,
  };
  return [
    {
      ...common,
      size: 22,
      space: 56,
      values: (_plot, ticks, _axis, _space, step) => ticks.map((x) => formatX(x, step)),
    },
    {
      ...common,
      ...(log ? logSplits : { space: 28 }),
      size: 60,
      values: (_plot, ticks, _axis, _space, step) => ticks.map((ms) => formatTick(ms, log ? ms : step)),
    },
  ];
}
