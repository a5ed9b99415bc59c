import type { Requests } from "../data";
import { overlaps } from "../model/rows";
import { usePage } from "../page/context";
import { go, timelineAnchor } from "../page/route";
import { StackBar } from "../pictures/Stack";
import { counted, formatAt, formatMs, formatSpan } from "../util/format";
import { toneOf } from "../util/tones";

type Request = Requests["slowest"][number];

const LEAST_SHARE = 0.2;

function causesOf({ causes, ms, behind }: Request): string {
  return causes
    .filter((one, index) => index === 0 || one.ms >= LEAST_SHARE * ms)
    .map((one) => `${formatMs(one.ms)} ${one.cause === "queued" && behind ? `behind ${behind}` : one.cause}`)
    .join(", ");
}

export function SlowestRequests({ index, requests }: { index: number; requests: Requests }) {
  const { data, range } = usePage();
  const origin = data.processes[index]!.origin_ms;
  const spanOf = ({ at_ms, ms }: Request) => ({ start_ms: at_ms - origin, end_ms: at_ms - origin + ms });
  const shown = requests.slowest.filter((request) => !range || overlaps(spanOf(request), range));
  return (
    <section class="panel requests" aria-label="The slowest requests">
      <header>
        <h2>The slowest of {counted(requests.count, "request")}</h2>
        <span class="legend">
          <span>median {formatMs(requests.p50_ms)}</span>
          <span>p99 {formatMs(requests.p99_ms)}</span>
          {range && (
            <b>
              {shown.length} of these ten are in {formatSpan(range)}
            </b>
          )}
        </span>
      </header>
      <div class="scroller">
        <table>
          <thead>
            <tr>
              <th class="text">Request</th>
              <th class="began">Began at</th>
              <th>Took</th>
              <th class="text" colSpan={2}>
                Causes
              </th>
            </tr>
          </thead>
          <tbody>
            {shown.map((request, position) => {
              const anchor = data.live ? undefined : timelineAnchor(index, spanOf(request));
              const parts = request.causes.map(({ cause, ms }) => ({ id: cause, name: "", tone: toneOf(cause), ms }));
              return (
                <tr key={position} class={anchor && "opens"} onClick={() => anchor && go(anchor)}>
                  <th scope="row" class="text">
                    <a href={anchor && `#${anchor}`}>{request.label}</a>
                  </th>
                  <td class="began">{formatAt(spanOf(request).start_ms)}</td>
                  <td>{formatMs(request.ms)}</td>
                  <td class="picture">
                    <StackBar parts={parts} wholeMs={requests.worst_ms} />
                  </td>
                  <td class="text">{causesOf(request)}</td>
                </tr>
              );
            })}
          </tbody>
        </table>
      </div>
    </section>
  );
}
