import { usePage } from "../page/context";
import { formatMs } from "../util/format";

/** For a trace without device times. */
export function SampledKernels({ index }: { index: number }) {
  const { report, processes } = usePage().data;
  const kernels = report.steps[processes[index]!.steps ?? -1]?.kernels ?? [];
  if (kernels.length === 0) return <p class="panel muted">This trace holds no times of kernels.</p>;
  return (
    <section class="panel sampled">
      <header>
        <h2>The costliest kernels of one step</h2>
        <span class="muted">
          Estimated from a sample of the launches, over the whole run. Level full times each one.
        </span>
      </header>
      <div class="scroller" tabIndex={0} role="region" aria-label="Sampled kernels">
        <table>
          <thead>
            <tr>
              <th class="text">Name</th>
              <th>Launches</th>
              <th>Time</th>
              <th>Interval</th>
            </tr>
          </thead>
          <tbody>
            {kernels.map(({ kernel, count, ms, low_ms = ms, high_ms = ms }) => (
              <tr key={kernel}>
                <th scope="row" class="text">
                  {kernel}
                </th>
                <td>{count}</td>
                <td>{formatMs(ms)}</td>
                <td>
                  {formatMs(low_ms)} to {formatMs(high_ms)}
                </td>
              </tr>
            ))}
          </tbody>
        </table>
      </div>
    </section>
  );
}
