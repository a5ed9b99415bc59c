import type { Span } from "../data";
import { usePage } from "./context";

/** The command that shows a range in full. */
export function FullRange({ span }: { span: Span }) {
  const { command } = usePage().data;
  const digits = Math.min(Math.max(Math.ceil(5 - Math.log10(span.end_ms - span.start_ms || 1e-3)), 0), 9);
  const seconds = (ms: number, round: (value: number) => number) =>
    `${(round(Math.max(ms, 0) * 10 ** (digits - 3)) / 10 ** digits).toFixed(digits)}s`;
  return (
    <code class="command">
      {command} --from {seconds(span.start_ms, Math.floor)} --to {seconds(span.end_ms, Math.ceil)}
    </code>
  );
}
