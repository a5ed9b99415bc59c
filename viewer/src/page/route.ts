import { useLayoutEffect, useState } from "preact/hooks";

export type Tab = "findings" | "calls" | "kernels";

export interface Route {
  tab: Tab;
  /** An exhibit's id. */
  finding?: number;
}

export const findingAnchor = (id: number) => `finding-${id}`;

export function go(anchor: string) {
  location.hash = anchor;
}

function currentRoute(): Route {
  const anchor = location.hash.slice(1);
  if (anchor === "calls" || anchor === "kernels") return { tab: anchor };
  const id = /^finding-(\d+)$/.exec(anchor)?.[1];
  return { tab: "findings", finding: id === undefined ? undefined : Number(id) };
}

/** The address holds what is shown, so links and the back button need nothing more. */
export function useRoute(): Route {
  const [route, setRoute] = useState(currentRoute);
  useLayoutEffect(() => {
    const follow = () => setRoute(currentRoute());
    addEventListener("hashchange", follow);
    return () => removeEventListener("hashchange", follow);
  }, []);
  return route;
}
