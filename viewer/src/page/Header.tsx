import { useContext } from "preact/hooks";
import type { PageData, Table } from "../data";
import { capitalised, counted, grouped } from "../util/format";
import { usePageKeys } from "../util/hooks";
import { ThemeContext } from "../util/theme";
import { KeyHelp } from "./KeyHelp";
import { go, type Tab } from "./route";

interface Props {
  data: PageData;
  tab: Tab;
  silentSince?: Date;
  toggleTheme: () => void;
}

const sizeOf = (table?: Table) => table && table.rows.length + table.left_out;

function LiveStatus({ processes, silentSince }: { processes: number; silentSince?: Date }) {
  return (
    <p class={silentSince ? "live silent" : "live"} role="status">
      {silentSince
        ? `The service is not answering. This is how things stood at ${silentSince.toLocaleTimeString()}.`
        : `Live: watching ${counted(processes, "process", "processes")}`}
    </p>
  );
}

export function Header({ data, tab, silentSince, toggleTheme }: Props) {
  const otherTheme = useContext(ThemeContext) === "dark" ? "Light" : "Dark";
  const sizes: [Tab, number | undefined][] = [
    ["findings", data.findings.length + data.findings_left_out],
    ["calls", sizeOf(data.calls)],
    ["kernels", sizeOf(data.kernels)],
  ];
  const tabs = sizes.filter((entry): entry is [Tab, number] => entry[1] !== undefined);
  usePageKeys({ t: toggleTheme, ...Object.fromEntries(tabs.map(([name], index) => [index + 1, () => go(name)])) });
  return (
    <header class="top">
      <span class="brand">
        <svg viewBox="0 0 24 24" aria-hidden="true">
          <rect width="24" height="24" rx="6" />
          <path d="M4 16h5l3-10 3 10h5" />
        </svg>
        coldtrace
      </span>
      <h1 title={data.title}>{data.title}</h1>
      <nav aria-label="Pages">
        {tabs.map(([name, size]) => (
          <a key={name} href={`#${name}`} aria-current={name === tab ? "page" : undefined}>
            {capitalised(name)} <span class="count">{grouped(size)}</span>
          </a>
        ))}
      </nav>
      {data.live && <LiveStatus processes={data.live.processes} silentSince={silentSince} />}
      <span class="tools">
        <button onClick={toggleTheme} aria-label={`${otherTheme} theme`}>
          {otherTheme}
        </button>
        <KeyHelp />
      </span>
    </header>
  );
}
