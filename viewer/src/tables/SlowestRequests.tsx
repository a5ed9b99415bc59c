import type { Requests } from "../data";
import { counted, formatMs } from "../util/format";

const LEAST_SHARE = 0.1;

function causesOf({ causes, ms, behind }: Requests["slowest"][number]): string {
  return causes
    .filter((one, index) => index === 0 || one.ms >= LEAST_SHARE * ms)
    .map((one) => `${formatMs(one.ms)} ${one.cause === "queued" && behind ? `behind ${behind}` : one.cause}`)
    .join(", ");
}

export function SlowestRequests({ requests, namesProcess }: { requests: Requests; namesProcess: boolean }) {
  return (
    <section class="times requests" aria-label="The slowest requests">
      <header>
        <b>The slowest of {counted(requests.count, "request")}</b>
        <span class="muted">
          {namesProcess && `pid ${requests.pid}, `}median {formatMs(requests.p50_ms)}, p99 {formatMs(requests.p99_ms)}
        </span>
      </header>
      <div class="scroller">
        <table>
          <thead>
            <tr>
              <th class="text">Request</th>
              <th>Began at</th>
              <th>Took</th>
              <th class="text">Causes</th>
            </tr>
          </thead>
          <tbody>
            {requests.slowest.map((request, index) => (
              <tr key={index}>
                <th scope="row" class="text">
                  {request.label}
                </th>
                <td>{formatMs(request.at_ms)}</td>
                <td>{formatMs(request.ms)}</td>
                <td class="text">{causesOf(request)}</td>
              </tr>
            ))}
          </tbody>
        </table>
      </div>
    </section>
  );
}
