import type { Exhibit, StepSeries } from "../data";
import type { Point } from "./marks";

export type Spikes = NonNullable<Exhibit["spikes"]>;

/** A bucket's `ms` is that of its worst step. */
export interface Bucket extends Point {
  minMs: number;
  usualMs: number;
}

// The data are rounded to this, and a log axis has no place for zero.
const LEAST_MS = 1e-4;
const timeAt = (column: number[], index: number) => Math.max(column[index] ?? 0, LEAST_MS);

export function spikePoints(spikes?: Spikes): Point[] {
  if (!spikes) return [];
  return spikes.at_ms.map((atMs, index) => ({
    x: atMs,
    y: timeAt(spikes.ms, index),
    atMs,
    ms: timeAt(spikes.ms, index),
    step: spikes.step[index],
  }));
}

export function bucketPoints(series?: StepSeries): Bucket[] {
  if (!series) return [];
  const buckets = series.at_ms.map((atMs, index) => ({
    x: atMs,
    y: timeAt(series.max_ms, index),
    atMs,
    ms: timeAt(series.max_ms, index),
    minMs: timeAt(series.min_ms, index),
    usualMs: timeAt(series.usual_ms[index] ? series.usual_ms : series.max_ms, index),
  }));
  return buckets.sort((a, b) => a.x - b.x);
}
