import type { ComponentChildren } from "preact";
import { useContext } from "preact/hooks";
import type { PageData, Table } from "../data";
import { counted, grouped } from "../util/format";
import { usePageKeys } from "../util/hooks";
import { ThemeContext } from "../util/theme";
import { KeyHelp } from "./KeyHelp";
import { go, type Tab } from "./route";

const sizeOf = (table?: Table) => (table && table.rows.length + table.left_out) || undefined;

export function LiveStatus({
  processes,
  dropped,
  silentSince,
}: {
  processes: number;
  dropped: number;
  silentSince?: Date;
}) {
  return (
    <p class={silentSince || dropped > 0 ? "live troubled" : "live"} role="status">
      {silentSince
        ? `The service is not answering. This is how things stood at ${silentSince.toLocaleTimeString()}.`
        : `Live: watching ${counted(processes, "process", "processes")}`}
      {dropped > 0 && ` · ${counted(dropped, "event")} dropped, so stalls may have gone unseen`}
    </p>
  );
}

export function Tabs({ data, tab }: { data: PageData; tab: Tab }) {
  const tabs: [Tab, string, number?][] = [
    ["findings", "Overview"],
    ["calls", "Calls", sizeOf(data.calls)],
    ["kernels", "Kernels", sizeOf(data.kernels)],
    ["timeline", "Timeline"],
  ];
  usePageKeys(Object.fromEntries(tabs.map(([name], index) => [index + 1, () => go(name)])));
  return (
    <nav aria-label="Pages">
      {tabs.map(([name, title, size]) => (
        <a key={name} href={`#${name}`} aria-current={name === tab ? "page" : undefined}>
          {title} {size !== undefined && <span class="count">{grouped(size)}</span>}
        </a>
      ))}
    </nav>
  );
}

export function Header({
  title,
  toggleTheme,
  children,
}: {
  title: string;
  toggleTheme: () => void;
  children?: ComponentChildren;
}) {
  const otherTheme = useContext(ThemeContext) === "dark" ? "Light" : "Dark";
  usePageKeys({ t: toggleTheme });
  return (
    <header class="top">
      <span class="brand">
        <svg viewBox="0 0 24 24" aria-hidden="true">
          <rect width="24" height="24" rx="6" />
          <path d="M4 16h5l3-10 3 10h5" />
        </svg>
        coldtrace
      </span>
      <h1 title={title}>{title}</h1>
      {children}
      <span class="tools">
        <button onClick={toggleTheme} aria-label={`${otherTheme} theme`}>
          {otherTheme}
        </button>
        <KeyHelp />
      </span>
    </header>
  );
}
