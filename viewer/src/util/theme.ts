import { createContext } from "preact";
import { useEffect, useMemo, useState } from "preact/hooks";

export type Theme = "light" | "dark";

/** Canvases read this so that they are painted anew when it changes. */
export const ThemeContext = createContext<Theme>("light");

const STORAGE_KEY = "coldtrace-theme";
const prefersDark = matchMedia("(prefers-color-scheme: dark)");
const systemTheme = (): Theme => (prefersDark.matches ? "dark" : "light");

// Browsers may deny storage to a local file; the choice then lasts until the page closes.
function withStorage<T>(use: (storage: Storage) => T): T | null {
  try {
    return use(localStorage);
  } catch {
    return null;
  }
}

export function useTheme(): [theme: Theme, toggle: () => void] {
  const [system, setSystem] = useState(systemTheme);
  const [chosen, setChosen] = useState(() => withStorage((storage) => storage.getItem(STORAGE_KEY)));
  useEffect(() => {
    const follow = () => setSystem(systemTheme());
    prefersDark.addEventListener("change", follow);
    return () => prefersDark.removeEventListener("change", follow);
  }, []);

  const theme = chosen === "light" || chosen === "dark" ? chosen : system;
  // An effect would come too late: those of the canvases, which read the colours, run first.
  useMemo(() => (document.documentElement.dataset.theme = theme), [theme]);

  function toggle() {
    const other = theme === "dark" ? "light" : "dark";
    setChosen(other === system ? null : other);
    withStorage((storage) =>
      other === system ? storage.removeItem(STORAGE_KEY) : storage.setItem(STORAGE_KEY, other),
    );
  }
  return [theme, toggle];
}

const known = new Map<string, string>();

/** A custom property of styles/theme.css, for canvases. */
export function themed(name: string): string {
  const root = document.documentElement;
  const key = `${root.dataset.theme} ${name}`;
  if (!known.has(key)) known.set(key, getComputedStyle(root).getPropertyValue(`--${name}`).trim());
  return known.get(key)!;
}

export const canvasFont = (pixelRatio = 1) => `${11 * pixelRatio}px ${themed("sans")}`;
