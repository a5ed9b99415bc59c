import { createContext } from "preact";
import { useContext } from "preact/hooks";
import type { PageData, Span } from "../data";

export interface Page {
  data: PageData;
  /** The selected range, which the tables follow. */
  range?: Span;
  setRange: (range?: Span) => void;
}

export const PageContext = createContext<Page | undefined>(undefined);

export const usePage = () => useContext(PageContext)!;
