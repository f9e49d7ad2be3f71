// A terminal that only shows and searches.
import { FitAddon } from "@xterm/addon-fit";
import { SearchAddon, type ISearchOptions } from "@xterm/addon-search";
import { Terminal, type ITheme } from "@xterm/xterm";
import { theme, themed } from "../ui/theme";
import "./policy_styles";

/** Enough for the `WINDOW_BYTES` of log_reader.ts, in lines of one letter. */
const SCROLLBACK_LINES = 65_536;
const HYPERLINK_OSC = 8;
const HIDE_CURSOR = "\x1b[?25l";
const FULL_RESET = "\x1bc";
const ANSI_COLOURS = ["Black", "Red", "Green", "Yellow", "Blue", "Magenta", "Cyan", "White"];

export interface Matches {
  /** From 0; negative if none is chosen. */
  resultIndex: number;
  resultCount: number;
}

function terminalTheme(): ITheme {
  const colours = ANSI_COLOURS.flatMap((name): [string, string][] => {
    const colour = themed(`ansi-${name.toLowerCase()}`);
    return [
      [name.toLowerCase(), colour],
      [`bright${name}`, name === "Black" ? themed("faint") : colour],
    ];
  });
  return {
    ...Object.fromEntries(colours),
    background: themed("screen"),
    foreground: themed("text"),
    selectionBackground: themed("selection"),
  };
}

function searchOptions(): ISearchOptions {
  const [match, chosen] = [themed("match"), themed("selection")];
  return {
    decorations: {
      matchBackground: match,
      matchOverviewRuler: match,
      activeMatchBackground: chosen,
      activeMatchColorOverviewRuler: chosen,
    },
  };
}

export class Screen {
  readonly #terminal = new Terminal({
    allowProposedApi: true, // For the marks on what was found.
    convertEol: true,
    cursorInactiveStyle: "none",
    disableStdin: true,
    fontFamily: themed("mono"),
    fontSize: 13,
    lineHeight: 1.25,
    scrollback: SCROLLBACK_LINES,
    theme: terminalTheme(),
  });
  readonly #search = new SearchAddon();
  readonly #resizing: ResizeObserver;
  readonly #stopTheming = theme.subscribe(() => (this.#terminal.options.theme = terminalTheme()));

  constructor(parent: HTMLElement, onMatches: (matches: Matches) => void) {
    const terminal = this.#terminal;
    const fit = new FitAddon();
    terminal.loadAddon(fit);
    terminal.loadAddon(this.#search);
    this.#search.onDidChangeResults(onMatches);
    terminal.parser.registerOscHandler(HYPERLINK_OSC, () => true); // Output stays text.
    terminal.attachCustomKeyEventHandler((event) => this.#scrollByKey(event));
    terminal.open(parent);
    fit.fit();
    this.#resizing = new ResizeObserver(() => fit.fit());
    this.#resizing.observe(parent);
  }

  /** Resolves once the terminal has taken it in. */
  write(data: Uint8Array | string): Promise<void> {
    return new Promise((resolve) => this.#terminal.write(data, resolve));
  }

  /** In its turn, after what is still being written. */
  clear(): void {
    void this.write(FULL_RESET + HIDE_CURSOR);
  }

  scrollToTop(): void {
    this.#terminal.scrollToTop();
  }

  find(text: string, direction: "up" | "down"): void {
    if (direction === "up") this.#search.findPrevious(text, searchOptions());
    else this.#search.findNext(text, searchOptions());
  }

  /** Starts at the end, where the newest match is. */
  findAnew(text: string): void {
    this.#search.clearDecorations();
    this.#terminal.clearSelection();
    this.find(text, "up");
  }

  dispose(): void {
    this.#stopTheming();
    this.#resizing.disconnect();
    this.#terminal.dispose();
  }

  /** The terminal gets no key, so that Tab, copying and the page's own keys keep working. */
  #scrollByKey(event: KeyboardEvent): false {
    const { rows } = this.#terminal;
    const lines: Record<string, number | undefined> = {
      ArrowUp: -1,
      ArrowDown: 1,
      PageUp: -rows,
      PageDown: rows,
      Home: -SCROLLBACK_LINES,
      End: SCROLLBACK_LINES,
    };
    const amount = lines[event.key];
    if (event.type === "keydown" && amount !== undefined) {
      event.preventDefault();
      this.#terminal.scrollLines(amount);
    }
    return false;
  }
}
