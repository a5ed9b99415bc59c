import { largest } from "../util/numbers";
import type { Tone } from "../util/tones";

export interface Bar {
  label: string;
  from?: number;
  size: number;
  tone: Tone;
  /** Hatched, as it was not measured. */
  inferred?: boolean;
  value: string;
  aside?: string;
}

interface Props {
  name: string;
  caption: string;
  bars: Bar[];
  /** What fills the width; by default, the longest bar. */
  whole?: number;
}

export function Bars({ name, caption, bars, whole }: Props) {
  const full = whole ?? largest(bars.map((bar) => (bar.from ?? 0) + bar.size));
  const percent = (size: number) => `${full > 0 ? (size / full) * 100 : 0}%`;
  return (
    <figure data-picture={name}>
      <figcaption>{caption}</figcaption>
      <ul class="bars">
        {bars.map((bar, index) => (
          <li key={index} data-tone={bar.tone}>
            <span class="label" title={bar.label}>
              {bar.label}
            </span>
            <span class="track">
              <span
                class={bar.inferred ? "bar hatched" : "bar"}
                style={{ left: `min(${percent(bar.from ?? 0)}, 100% - 2px)`, width: percent(bar.size) }}
              />
            </span>
            <b>{bar.value}</b>
            <span class="aside">{bar.aside}</span>
          </li>
        ))}
      </ul>
    </figure>
  );
}
