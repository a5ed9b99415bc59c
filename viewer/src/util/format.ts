// Numbers are worded as in the text report, so that figures match those in a finding's title.
import type { Site } from "../data";

const GROUPED = new Intl.NumberFormat("en-US");

export const grouped = (count: number) => GROUPED.format(count);

export const counted = (count: number, one: string, many = `${one}s`) =>
  `${grouped(count)} ${count === 1 ? one : many}`;

const threeDigits = (value: number) => String(value >= 100 ? Math.round(value) : Number(value.toPrecision(3)));

export function formatMs(ms: number): string {
  const size = Math.abs(ms);
  if (size >= 999.5) return `${threeDigits(ms / 1000)} s`;
  return ms === 0 ? "0" : size >= 0.1 ? `${threeDigits(ms)} ms` : `${threeDigits(ms * 1000)} µs`;
}

/** With as many digits as it takes to tell times `stepMs` apart. */
export function formatTick(ms: number, stepMs: number): string {
  if (Math.abs(ms) < stepMs / 1000) return "0";
  const size = Math.max(Math.abs(ms), stepMs);
  const [unit, perMs] = size >= 1000 ? ["s", 1e-3] : size >= 1 ? ["ms", 1] : ["µs", 1e3];
  const decimals = Math.min(12, Math.max(0, Math.ceil(-Math.log10(stepMs * perMs)) + 1));
  return `${Number((ms * perMs).toFixed(decimals))} ${unit}`.replace("-", "−");
}

export const formatRatio = (ratio: number) => `${ratio >= 10 ? grouped(Math.round(ratio)) : ratio.toFixed(1)}×`;

export const formatShare = (share: number) => (share > 0 && share < 0.01 ? "<1%" : `${Math.round(share * 100)}%`);

export const capitalised = (text: string) => text.charAt(0).toUpperCase() + text.slice(1);

/** A moment, with enough digits to find something that lasts `lengthMs`. */
export const formatAt = (ms: number, lengthMs = 10) => formatTick(ms, Math.min(Math.max(lengthMs, 0.01), 10));

export const formatSpan = ({ start_ms, end_ms }: { start_ms: number; end_ms: number }) =>
  `${formatAt(start_ms, (end_ms - start_ms) / 10)} to ${formatAt(end_ms, (end_ms - start_ms) / 10)}`;

export const formatDate = (utc: string) =>
  new Date(utc).toLocaleString(undefined, { dateStyle: "medium", timeStyle: "medium" });

export function formatAge(utc: string, now: number): string {
  const seconds = Math.max((now - Date.parse(utc)) / 1000, 0);
  const [unit, length] = (
    [
      ["day", 86_400],
      ["hour", 3600],
      ["minute", 60],
    ] as const
  ).find(([, one]) => seconds >= one) ?? ["second", 1];
  return `${counted(Math.floor(seconds / length), unit)} ago`;
}

export function formatSite({ function: name, file = "", line, offset }: Site): string {
  const place =
    file.slice(file.lastIndexOf("/") + 1) + (line ? `:${line}` : offset && !name ? `+0x${offset.toString(16)}` : "");
  return [name, place].filter(Boolean).join(" ");
}

export const nameOfProcess = ({ rank, pid }: { rank?: number; pid?: number }) =>
  rank === undefined ? `pid ${pid}` : `rank ${rank}`;
