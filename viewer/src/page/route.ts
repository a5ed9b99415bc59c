import { useLayoutEffect, useState } from "preact/hooks";
import type { Span } from "../data";

export type Tab = "findings" | "timeline" | "calls" | "kernels";

export interface Route {
  tab: Tab;
  /** An exhibit's id. */
  finding?: number;
  /** Of the timeline. */
  place?: Span & { process: number };
}

export const findingAnchor = (id: number) => `finding-${id}`;

export const timelineAnchor = (process: number, { start_ms, end_ms }: Span) =>
  `timeline/${process}/${Number(start_ms.toFixed(6))}/${Number(end_ms.toFixed(6))}`;

export function go(anchor: string) {
  location.hash = anchor;
}

/** In a notebook the page is a frame's `srcdoc`, whose links would lead to the notebook's own address. */
function stayInFrame(event: MouseEvent) {
  const anchor = (event.target as Element).closest("a[href^='#']")?.getAttribute("href");
  if (!anchor || location.protocol !== "about:") return;
  event.preventDefault();
  go(anchor);
}

function routeTo(anchor: string): Route {
  if (anchor === "calls" || anchor === "kernels" || anchor === "timeline") return { tab: anchor };
  const [process, start_ms, end_ms] =
    /^timeline\/(\d+)\/(-?\d+\.?\d*)\/(-?\d+\.?\d*)$/.exec(anchor)?.slice(1).map(Number) ?? [];
  if (process !== undefined)
    return { tab: "timeline", place: { process, start_ms: start_ms!, end_ms: Math.max(start_ms!, end_ms!) } };
  const id = /^finding-(\d+)$/.exec(anchor)?.[1];
  return { tab: "findings", finding: id === undefined ? undefined : Number(id) };
}

/** The address holds what is shown, so links and the back button need nothing more. */
export function useRoute(firstAnchor: string): Route {
  const current = () => routeTo(location.hash.slice(1) || firstAnchor);
  const [route, setRoute] = useState(current);
  useLayoutEffect(() => {
    const follow = () => setRoute(current());
    addEventListener("hashchange", follow);
    addEventListener("click", stayInFrame);
    return () => {
      removeEventListener("hashchange", follow);
      removeEventListener("click", stayInFrame);
    };
  }, []);
  return route;
}
