// Who waits for whom: the waiting ranks and threads on the left, and on the right the chain that ends in the cause.
import type { ComponentChildren } from "preact";
import type { Finding, Site, Thread } from "../data";
import type { Entry } from "../findings/entry";
import { counted, formatMs, formatSite, grouped, nameOfProcess } from "../util/format";
import { largest } from "../util/numbers";

type Victim = NonNullable<Finding["victims"]>[number];

const MOST_GROUPS = 6;
const MOST_NAMED = 10;

const listed = (names: string[]) =>
  names.slice(0, MOST_NAMED).join(", ") + (names.length > MOST_NAMED ? ` and ${names.length - MOST_NAMED} more` : "");

const describeCall = ({ name = "a collective", bytes, sequence }: NonNullable<Victim["collective"]>) =>
  name + (sequence ? ` number ${grouped(sequence)}` : "") + (bytes ? `, of ${counted(bytes, "byte")}` : "");

function Frames({ frames, site }: { frames: Site[]; site?: Site }) {
  const isOwn = (frame: Site) =>
    frame.file === site?.file && frame.line === site?.line && frame.offset === site?.offset;
  return (
    <ol class="frames">
      {frames.map((frame, index) => (
        <li key={index} class={isOwn(frame) ? "own" : undefined} title={frame.file}>
          {formatSite(frame)}
        </li>
      ))}
    </ol>
  );
}

function Stacks({ thread: { python_stack, native_stack, site } }: { thread: Thread }) {
  return (
    <>
      {python_stack ? <Frames frames={python_stack} site={site} /> : site && <code>{formatSite(site)}</code>}
      {native_stack && (
        <details open={!python_stack}>
          <summary>Native stack</summary>
          <Frames frames={native_stack} site={site} />
        </details>
      )}
    </>
  );
}

function Party({ role, name, children }: { role: "waiter" | "culprit"; name: string; children?: ComponentChildren }) {
  return (
    <li class={`party ${role}`}>
      <h3>{name}</h3>
      {children}
    </li>
  );
}

function Waiters({ entry: { finding, exhibit } }: { entry: Entry }) {
  const victims = finding.victims ?? [];
  const placeOf = ({ api, site }: Victim) => JSON.stringify([api, site?.file, site?.line]);
  const groups = new Map<string, Victim[]>();
  for (const victim of victims) {
    const key = placeOf(victim) + JSON.stringify([victim.wait, victim.collective?.name, victim.collective?.sequence]);
    groups.set(key, [...(groups.get(key) ?? []), victim]);
  }
  const nameOf = (victim: Victim) =>
    victim.pid === finding.pid && victim.rank === finding.rank ? `thread ${victim.thread}` : nameOfProcess(victim);
  return (
    <ul class="parties">
      {[...groups.values()].slice(0, MOST_GROUPS).map((group, index) => {
        const first = group[0]!;
        const thread = exhibit.victim_stacks?.find(
          ({ victim }) => placeOf(victims[victim]!) === placeOf(first),
        )?.thread;
        return (
          <Party key={index} role="waiter" name={listed(group.map(nameOf))}>
            <p>
              {group.length > 1 && "each "}
              {first.wait} for {formatMs(largest(group.map((one) => one.waited_ms)))}
            </p>
            {first.collective && <p class="muted">{describeCall(first.collective)}</p>}
            {thread ? <Stacks thread={thread} /> : first.site && <code>{formatSite(first.site)}</code>}
          </Party>
        );
      })}
      {groups.size > MOST_GROUPS && <li class="muted">and {groups.size - MOST_GROUPS} more groups</li>}
    </ul>
  );
}

function chainOf(finding: Finding): ComponentChildren[] {
  const { threads = [], unseen_ranks, kernels, alike = [], calls, causes } = finding;
  const isOnDevice = causes[0]?.cause === "device-stuck";
  const endsElsewhere = isOnDevice || Boolean(unseen_ranks);
  const owner = listed([finding, ...alike].map(nameOfProcess));
  const chain = threads.map((thread, index) => (
    <Party
      key={index}
      role={finding.deadlock || (index === threads.length - 1 && !endsElsewhere) ? "culprit" : "waiter"}
      name={`${owner}, thread ${thread.thread}`}
    >
      <p>
        {thread.wait} {thread.inferred && <span class="basis inferred">inferred</span>}
      </p>
      {index === 0 && calls?.[0] && <p class="muted">{describeCall(calls[0])}</p>}
      <Stacks thread={thread} />
    </Party>
  ));
  if (chain.length === 0)
    chain.push(
      <Party role="culprit" name={owner}>
        <p>{causes[0]?.evidence}</p>
      </Party>,
    );
  if (unseen_ranks)
    chain.push(
      <Party role="culprit" name={listed(unseen_ranks.map((rank) => `rank ${rank}`))}>
        <p>no trace of that time</p>
      </Party>,
    );
  if (isOnDevice)
    chain.push(
      <Party role="culprit" name="The GPU">
        <p>is not known to have finished</p>
        <Frames frames={(kernels ?? []).slice(0, MOST_NAMED).map((name) => ({ function: name }))} />
      </Party>,
    );
  return chain;
}

export function HangPanel({ entry }: { entry: Entry }) {
  const { victims = [], deadlock } = entry.finding;
  const columns = chainOf(entry.finding).map((party) => <ul class="parties">{party}</ul>);
  if (victims.length > 0) columns.unshift(<Waiters entry={entry} />);
  return (
    <section class="panel hang" aria-label="Who waits for whom">
      <header>
        <h2>Who waits for whom</h2>
        {deadlock && <b class="far">The last one waits for the first, so this is a deadlock.</b>}
        {entry.exhibit.live && <span class="muted">{entry.exhibit.live.program}</span>}
      </header>
      <div class="chain">
        {columns.flatMap((column, index) => [index > 0 && <span class="waits-for">waits for</span>, column])}
      </div>
    </section>
  );
}
