// Draws one frame of a timeline.
import type { Timeline } from "../api/profile_types";
import { nanoseconds } from "../format";
import { seriesColour, themed } from "../ui/theme";
import type { Bar, Track } from "./tracks";
import type { Viewport } from "./viewport";

export const AXIS_HEIGHT = 34;
export const TRACK_HEIGHT = 28;
const BAR_MARGIN = 3;
const BAR_HEIGHT = TRACK_HEIGHT - 2 * BAR_MARGIN;
const TICK_SPACING = 110;
const LEAST_LABELLED_WIDTH = 36;
const LETTER_WIDTH = 6.7;
const HOST_SHADES = 3;

/** Without the return type and the parameters. */
export function shortName(name: string): string {
  const plain = name.replace(/^void /, "").replaceAll("(anonymous namespace)::", "");
  if (!plain.endsWith(")")) return plain;
  // Template arguments have brackets too, as in `gemm<(Layout)1>(float*)`.
  for (let at = plain.length - 1, depth = 0; at > 0; at--) {
    if (plain[at] === ")") depth++;
    if (plain[at] === "(" && --depth === 0) return plain.slice(0, at);
  }
  return plain;
}

/** The variable that colours each name. What the host does is in shades, so the GPU stands out. */
export function coloursOf({ names }: Timeline): string[] {
  let [onGpu, onHost] = [0, 0];
  return names.map(({ kind }) =>
    kind === "api" || kind === "range" ? `host-${onHost++ % HOST_SHADES}` : seriesColour(onGpu++),
  );
}

export interface Frame {
  width: number;
  height: number;
  /** Where the labels end and time begins. */
  left: number;
  /** How far the tracks are scrolled up. */
  scroll: number;
  view: Viewport;
  tracks: Track[];
}

/** Good for one timeline and one theme. */
export class Painter {
  readonly #labels: string[];
  readonly #fills: string[];
  readonly #ink = {
    text: themed("text"),
    faint: themed("faint"),
    line: themed("line"),
    paper: themed("card"),
    accent: themed("accent"),
    onBar: themed("on-series"),
    sans: `12px ${themed("sans")}`,
    mono: `11px ${themed("mono")}`,
  };

  constructor(
    private readonly pen: CanvasRenderingContext2D,
    timeline: Timeline,
  ) {
    const variables = coloursOf(timeline);
    const palette = new Map([...new Set(variables)].map((name) => [name, themed(name)]));
    this.#fills = variables.map((name) => palette.get(name) ?? "");
    this.#labels = timeline.names.map(({ name }) => shortName(name));
  }

  paint(frame: Frame): void {
    const { pen } = this;
    pen.setTransform(devicePixelRatio, 0, 0, devicePixelRatio, 0, 0);
    pen.textBaseline = "middle";
    this.#fill(this.#ink.paper, 0, 0, frame.width, frame.height);
    this.#axis(frame);
    pen.save();
    pen.beginPath();
    pen.rect(0, AXIS_HEIGHT, frame.width, frame.height);
    pen.clip();
    frame.tracks.forEach((track, row) => {
      const top = AXIS_HEIGHT + row * TRACK_HEIGHT - frame.scroll;
      if (top > 0 && top < frame.height) this.#track(frame, track, top);
    });
    pen.restore();
    this.#scrollMarks(frame);
  }

  #fill(colour: string, x: number, y: number, width: number, height: number): void {
    this.pen.fillStyle = colour;
    this.pen.fillRect(x, y, width, height);
  }

  #axis({ width, height, left, view }: Frame): void {
    const scale = (width - left) / view.width;
    const least = Math.max(1, TICK_SPACING / scale);
    const decade = 10 ** Math.floor(Math.log10(least));
    const step = decade * ([1, 2, 5].find((multiple) => multiple * decade >= least) ?? 10);
    const end = view.timeAt(1);
    const unit = 1000 ** Math.min(3, Math.floor(Math.log10(end) / 3));
    const digits = Math.max(0, Math.ceil(Math.log10(unit / step) - 1e-9));
    this.pen.font = this.#ink.sans;
    for (let time = Math.ceil(view.start / step) * step; time < end; time += step) {
      const x = Math.round(left + (time - view.start) * scale);
      this.#fill(this.#ink.line, x, 12, 1, height);
      this.pen.fillStyle = this.#ink.faint;
      const label = nanoseconds(time, end, digits);
      if (x + 5 + this.pen.measureText(label).width < width) {
        this.pen.fillText(label, x + 5, AXIS_HEIGHT - 13);
      }
    }
  }

  #track(frame: Frame, track: Track, top: number): void {
    if (track.label) {
      this.#fill(this.#ink.line, 0, top, frame.width, 1);
      this.pen.font = this.#ink.sans;
      this.pen.fillStyle = this.#ink.text;
      this.pen.fillText(track.label, 12, top + TRACK_HEIGHT / 2 + 1, frame.left - 20);
    }
    this.pen.font = this.#ink.mono;
    const ink = track.lane.kind === "stream" ? this.#ink.onBar : this.#ink.text;
    const { view, left } = frame;
    const pixel = view.width / (frame.width - left);
    const end = track.firstStartingAfter(view.timeAt(1));
    for (let index = track.firstEndingAfter(view.start); index < end;) {
      const bar = track.bar(index);
      const column = Math.max(0, Math.floor((bar.start - view.start) / pixel));
      // Bars that start within one pixel are drawn as one, unless the last reaches far beyond it.
      const columnEnd = view.start + (column + 1) * pixel;
      let next = Math.max(index + 1, track.firstStartingAfter(columnEnd));
      if (bar.duration >= pixel) {
        this.#wideBar(frame, bar, top, ink);
        index += 1;
        continue;
      }
      if (track.bar(next - 1).duration >= pixel) next -= 1;
      const typical = track.bar(Math.min(track.firstEndingAfter(columnEnd - pixel / 2), next - 1));
      this.pen.globalAlpha = 0.45 + 0.55 * Math.min(1, track.busy(index, next) / pixel);
      this.#fill(this.#fills[typical.name] ?? "", left + column, top + BAR_MARGIN, 1, BAR_HEIGHT);
      this.pen.globalAlpha = 1;
      index = next;
    }
  }

  #wideBar({ view, left, width }: Frame, bar: Bar, top: number, ink: string): void {
    const scale = (width - left) / view.width;
    const from = Math.max(left, left + (bar.start - view.start) * scale);
    const shown = Math.min(width, left + (bar.start + bar.duration - view.start) * scale) - from;
    if (shown <= 0) return;
    const gap = shown > 4 ? 1 : 0;
    this.#fill(this.#fills[bar.name] ?? "", from, top + BAR_MARGIN, shown - gap, BAR_HEIGHT);
    if (shown >= LEAST_LABELLED_WIDTH) {
      const label = this.#labels[bar.name] ?? "";
      const room = Math.floor((shown - 10) / LETTER_WIDTH);
      const fitted = label.length > room ? `${label.slice(0, room - 1)}…` : label;
      this.pen.fillStyle = ink;
      this.pen.fillText(fitted, from + 5, top + TRACK_HEIGHT / 2 + 1, shown - 8);
    }
  }

  /** Where the view is within the whole, across and down. */
  #scrollMarks({ width, height, left, view, scroll, tracks }: Frame): void {
    const across = (width - left) / view.whole;
    const length = Math.max(3, view.width * across);
    this.#fill(this.#ink.line, left, 0, width - left, 4);
    this.#fill(
      this.#ink.accent,
      Math.min(left + view.start * across, width - length),
      0,
      length,
      4,
    );
    const down = (height - AXIS_HEIGHT) / (tracks.length * TRACK_HEIGHT);
    if (down < 1) {
      this.#fill(this.#ink.faint, 0, AXIS_HEIGHT + scroll * down, 3, (height - AXIS_HEIGHT) * down);
    }
  }
}
