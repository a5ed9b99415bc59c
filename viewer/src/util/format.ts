// Numbers are worded as in the text report, so that figures match those in a finding's title.

const GROUPED = new Intl.NumberFormat("en-US");

export const grouped = (count: number) => GROUPED.format(count);

export const counted = (count: number, one: string, many = `${one}s`) =>
  `${grouped(count)} ${count === 1 ? one : many}`;

const threeDigits = (value: number) => String(value >= 100 ? Math.round(value) : Number(value.toPrecision(3)));

export function formatMs(ms: number): string {
  const size = Math.abs(ms);
  if (size >= 999.5) return `${threeDigits(ms / 1000)} s`;
  return size >= 0.1 ? `${threeDigits(ms)} ms` : `${threeDigits(ms * 1000)} µs`;
}

export const formatNs = (ns: number) => formatMs(ns / 1e6);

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
