import { useMemo, useRef, useState } from "preact/hooks";
import type { PageData } from "../data";
import { entriesOf, isLinkedAs } from "../findings/entry";
import { Account } from "../overview/Account";
import { Overview } from "../overview/Overview";
import { StepsPanel } from "../overview/StepsPanel";
import { SampledKernels } from "../tables/SampledKernels";
import { FIRST_TABLE_VIEW, TimeTable } from "../tables/TimeTable";
import { TimelineTab } from "../timeline/TimelineTab";
import { largest } from "../util/numbers";
import { ThemeContext, useTheme } from "../util/theme";
import { PageContext } from "./context";
import { Header, LiveStatus, Tabs } from "./Header";
import { useFeed } from "./live";
import { findingAnchor, type Route, timelineAnchor, useRoute } from "./route";

/** The process of the leading finding, or else the one that launched most. */
function mainProcess({ exhibits, leading, report }: PageData): number {
  const launches = report.trace.processes.map((process) => process.launches + process.graphs);
  return exhibits[leading[0] ?? -1]?.process ?? launches.indexOf(largest(launches));
}

function firstAnchorOf(data: PageData): string {
  const { opens_on: { finding, moment } = {}, range } = data;
  if (finding !== undefined) return findingAnchor(finding);
  return moment ? timelineAnchor(0, moment) : range ? timelineAnchor(mainProcess(data), range) : "";
}

/** The process that was last picked, or that a link last led to. On the live page its index can change. */
function useProcess(data: PageData, route: Route): [index: number, pick: (index: number) => void] {
  const identities = data.processes.map(({ label, began }, index) => (data.live ? label + began : String(index)));
  const [picked, setPicked] = useState<{ identity?: string; route: Route }>();
  const shown = useRef<string>(undefined);
  const linked = route.place?.process ?? data.exhibits.find((exhibit) => isLinkedAs(exhibit, route.finding))?.process;
  shown.current = picked?.route === route ? picked.identity : (identities[linked ?? -1] ?? shown.current);
  const index = identities.indexOf(shown.current ?? "");
  return [index >= 0 ? index : mainProcess(data), (next) => setPicked({ identity: identities[next], route })];
}

export function App({ initial }: { initial: PageData }) {
  const { data, silentSince } = useFeed(initial);
  const [theme, toggleTheme] = useTheme();
  const route = useRoute(firstAnchorOf(initial));
  const [index, pick] = useProcess(data, route);
  const [range, setRange] = useState(initial.range);
  const [tables, setTables] = useState({ calls: FIRST_TABLE_VIEW, kernels: FIRST_TABLE_VIEW });
  const page = useMemo(() => ({ data, range, setRange }), [data, range]);
  const entries = useMemo(() => entriesOf(data), [data]);
  const tab = data.live || index < 0 ? "findings" : route.tab;
  const hasKernels = Boolean(data.kernels?.rows.length);
  return (
    <ThemeContext.Provider value={theme}>
      <PageContext.Provider value={page}>
        <Header title={data.title} toggleTheme={toggleTheme}>
          {data.live ? (
            <LiveStatus {...data.live} silentSince={silentSince} />
          ) : (
            index >= 0 && <Tabs data={data} tab={tab} />
          )}
        </Header>
        <main>
          {index >= 0 && <Account index={index} pick={pick} entries={tab === "findings" ? entries : undefined} />}
          {tab === "findings" && <Overview index={index} entries={entries} chosen={route.finding} />}
          {tab === "timeline" && <TimelineTab index={index} place={route.place} />}
          {tab !== "findings" && <StepsPanel key={index} index={index} height={130} />}
          {tab === "kernels" && !hasKernels && <SampledKernels index={index} />}
          {(tab === "calls" || (tab === "kernels" && hasKernels)) && (
            <TimeTable
              key={tab}
              name={tab}
              view={tables[tab]}
              setView={(view) => setTables({ ...tables, [tab]: view })}
            />
          )}
        </main>
      </PageContext.Provider>
    </ThemeContext.Provider>
  );
}
