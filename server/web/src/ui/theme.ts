// Light or dark: the system's, until the user picks the other.
import { Store } from "../store";

type Theme = "light" | "dark";

const THEME_KEY = "theme";
const prefersDark = matchMedia("(prefers-color-scheme: dark)");
const systemTheme = (): Theme => (prefersDark.matches ? "dark" : "light");

function applyTheme(): Theme {
  const chosen = (localStorage.getItem(THEME_KEY) as Theme | null) ?? systemTheme();
  document.documentElement.dataset.theme = chosen;
  return chosen;
}

export const theme = new Store(applyTheme());
prefersDark.addEventListener("change", () => theme.set(applyTheme()));

export function toggleTheme(): void {
  const other = theme.value === "dark" ? "light" : "dark";
  if (other === systemTheme()) localStorage.removeItem(THEME_KEY);
  else localStorage.setItem(THEME_KEY, other);
  theme.set(applyTheme());
}

/** A variable of styles/theme.css, for what is drawn on a canvas. */
export function themed(name: string): string {
  return getComputedStyle(document.documentElement).getPropertyValue(`--${name}`).trim();
}

const SERIES_COLOURS = 10;

/** The variable's name for the nth of many things. */
export function seriesColour(index: number): string {
  return `series-${index % SERIES_COLOURS}`;
}
