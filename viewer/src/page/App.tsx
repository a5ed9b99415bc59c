import type { PageData } from "../data";
import { Findings } from "../findings/Findings";
import { SlowestRequests } from "../tables/SlowestRequests";
import { TimeTable } from "../tables/TimeTable";
import { ThemeContext, useTheme } from "../util/theme";
import { Header } from "./Header";
import { useFeed } from "./live";
import { useRoute } from "./route";
import { Caveats, Summary } from "./Summary";

export function App({ initial }: { initial: PageData }) {
  const { data, silentSince } = useFeed(initial);
  const [theme, toggleTheme] = useTheme();
  const route = useRoute();
  const table = route.tab === "findings" ? undefined : data[route.tab];
  return (
    <ThemeContext.Provider value={theme}>
      <Header data={data} tab={table ? route.tab : "findings"} silentSince={silentSince} toggleTheme={toggleTheme} />
      <main>
        {!data.live && <Summary data={data} />}
        <Caveats caveats={data.caveats} />
        {!table &&
          data.requests.map((requests, index) => (
            <SlowestRequests key={index} requests={requests} namesProcess={data.requests.length > 1} />
          ))}
        {table ? (
          <TimeTable key={route.tab} table={table} noun={route.tab} />
        ) : (
          <Findings data={data} chosen={route.finding} />
        )}
      </main>
    </ThemeContext.Provider>
  );
}
