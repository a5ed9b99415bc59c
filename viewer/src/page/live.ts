import { useEffect, useState } from "preact/hooks";
import type { PageData } from "../data";

const REFRESH_MS = 3000;
const TIMEOUT_MS = 10_000;

export interface Feed {
  data: PageData;
  /** Set while the service does not answer: when it last did. */
  silentSince?: Date;
}

async function fetchView(): Promise<string> {
  // A relative address would inherit a token in the page's own, and fetch refuses such an address.
  const address = new URL("view.json", location.origin + location.pathname);
  const response = await fetch(address, { cache: "no-store", signal: AbortSignal.timeout(TIMEOUT_MS) });
  if (!response.ok) throw new Error(response.statusText);
  return response.text();
}

/** A file's data never change; those of the live page follow the service. */
export function useFeed(initial: PageData): Feed {
  const [data, setData] = useState(initial);
  const [silentSince, setSilentSince] = useState<Date>();
  useEffect(() => {
    if (!initial.live) return undefined;
    let answeredAt = new Date();
    let shown = "";
    let timer: number;

    async function refresh() {
      try {
        const text = await fetchView();
        if (text !== shown) setData(JSON.parse(text) as PageData);
        shown = text;
        answeredAt = new Date();
        setSilentSince(undefined);
      } catch {
        setSilentSince(answeredAt);
      }
      schedule();
    }
    const schedule = () => (timer = setTimeout(() => void refresh(), REFRESH_MS));
    schedule();
    return () => clearTimeout(timer);
  }, [initial]);
  return { data, silentSince };
}
