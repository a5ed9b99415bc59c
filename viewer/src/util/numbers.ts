export const clamp = (value: number, least: number, most: number) => Math.min(Math.max(value, least), most);

// Spreading into Math.max overflows the stack on long lists.
export const largest = (values: number[]) => values.reduce((a, b) => Math.max(a, b), -Infinity);
export const smallest = (values: number[]) => values.reduce((a, b) => Math.min(a, b), Infinity);

/** The index of the item with the least `distance`, or -1 if none is nearer than `limit`. */
export function nearest<T>(items: T[], distance: (item: T) => number, limit = Infinity): number {
  let best = -1;
  items.forEach((item, index) => {
    const away = distance(item);
    if (away < limit) [best, limit] = [index, away];
  });
  return best;
}

/** The first of 1, 2, 5, 10, 20... times a power of ten that reaches `least`. */
export function roundStep(least: number): number {
  const power = 10 ** Math.floor(Math.log10(least));
  return power * ([1, 2, 5].find((factor) => factor * power >= least) ?? 10);
}

export const sum = (values: number[]) => values.reduce((a, b) => a + b, 0);

/** The value that this share of the others lies below; 0 if there are none. */
export const quantile = (values: number[], share: number) =>
  Float64Array.from(values).sort()[Math.floor(share * (values.length - 1))] ?? 0;

/** The first index below `length` that is `reached`, as all later ones must be; or else `length`. */
export function firstIndex(length: number, reached: (index: number) => boolean): number {
  let [low, high] = [0, length];
  while (low < high) {
    const middle = (low + high) >> 1;
    if (reached(middle)) high = middle;
    else low = middle + 1;
  }
  return low;
}
