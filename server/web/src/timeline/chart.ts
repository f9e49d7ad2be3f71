// A timeline on a canvas, moved by mouse, touch and keyboard.
import type { Timeline } from "../api/profile_types";
import { theme } from "../ui/theme";
import { AXIS_HEIGHT, Painter, TRACK_HEIGHT } from "./painter";
import { tracksOf, type Bar, type Track } from "./tracks";
import { Viewport } from "./viewport";

const LABEL_WIDTH = 150;
const MOST_SHOWN_TRACKS = 18;
const HOVER_SLACK_PIXELS = 2;
const WHEEL_PIXELS_TO_DOUBLE = 200;
export const ZOOM_STEP = 2;

export interface ChartState {
  start: number;
  width: number;
  /** Under the pointer. */
  bar: Bar | null;
}

export class Chart {
  readonly #view = new Viewport(0);
  readonly #leaving = new AbortController();
  #timeline: Timeline = { span_ns: 0, names: [], lanes: [] };
  #tracks: Track[] = [];
  #painter: Painter | null = null;
  #scroll = 0;
  #pointer: { x: number; y: number } | null = null;
  #frameRequest = 0;

  constructor(
    private readonly canvas: HTMLCanvasElement,
    private readonly onState: (state: ChartState) => void,
  ) {
    const { signal } = this.#leaving;
    canvas.addEventListener("wheel", (event) => this.#onWheel(event), { signal, passive: false });
    canvas.addEventListener("keydown", (event) => this.#onKey(event), { signal });
    canvas.addEventListener("dblclick", () => this.#zoomToBar(), { signal });
    for (const type of ["pointerdown", "pointermove", "pointerleave"] as const) {
      canvas.addEventListener(type, (event) => this.#onPointer(event), { signal });
    }
    const resizing = new ResizeObserver(() => this.#redraw());
    resizing.observe(canvas);
    signal.addEventListener("abort", () => resizing.disconnect());
    signal.addEventListener(
      "abort",
      theme.subscribe(() => this.#restyle()),
    );
  }

  show(timeline: Timeline): void {
    this.#timeline = timeline;
    this.#tracks = tracksOf(timeline);
    this.#view.grow(timeline.span_ns);
    const rows = Math.min(this.#tracks.length, MOST_SHOWN_TRACKS);
    this.canvas.style.height = `${AXIS_HEIGHT + rows * TRACK_HEIGHT}px`;
    this.#restyle();
  }

  zoom(factor: number, place?: number): void {
    this.#view.zoom(factor, place);
    this.#redraw();
  }

  showAll(): void {
    this.#view.show(0, Infinity);
    this.#redraw();
  }

  /** From the first work on a GPU to the last: setting CUDA up often takes far longer. */
  showGpuWork(): void {
    const tracks = this.#tracks.filter(({ lane }) => lane.kind === "stream");
    const start = Math.min(...tracks.map((track) => track.bar(0).start));
    const width = Math.max(...tracks.map((track) => track.end)) - start;
    if (width > 0) this.#view.show(start - 0.02 * width, 1.04 * width);
    this.#redraw();
  }

  dispose(): void {
    this.#leaving.abort();
    cancelAnimationFrame(this.#frameRequest);
  }

  get #left(): number {
    return Math.min(LABEL_WIDTH, Math.round(0.3 * this.canvas.clientWidth));
  }

  get #plotWidth(): number {
    return this.canvas.clientWidth - this.#left;
  }

  #restyle(): void {
    const pen = this.canvas.getContext("2d", { alpha: false });
    this.#painter = pen && new Painter(pen, this.#timeline);
    this.#redraw();
  }

  #move(right: number, down: number): void {
    const hidden = AXIS_HEIGHT + this.#tracks.length * TRACK_HEIGHT - this.canvas.clientHeight;
    this.#view.pan(right / this.#plotWidth);
    this.#scroll = Math.max(0, Math.min(this.#scroll + down, hidden));
    this.#redraw();
  }

  #barAtPointer(): Bar | null {
    if (!this.#pointer || this.#pointer.x < this.#left || this.#pointer.y < AXIS_HEIGHT)
      return null;
    const row = Math.floor((this.#pointer.y - AXIS_HEIGHT + this.#scroll) / TRACK_HEIGHT);
    const time = this.#view.timeAt((this.#pointer.x - this.#left) / this.#plotWidth);
    const slack = (HOVER_SLACK_PIXELS * this.#view.width) / this.#plotWidth;
    return this.#tracks[row]?.barNear(time, slack) ?? null;
  }

  #zoomToBar(): void {
    const bar = this.#barAtPointer();
    if (bar) this.#view.show(bar.start - 2 * bar.duration, 5 * bar.duration);
    this.#redraw();
  }

  #onPointer(event: PointerEvent): void {
    const earlier = this.#pointer;
    this.#pointer = event.type === "pointerleave" ? null : { x: event.offsetX, y: event.offsetY };
    if (event.type === "pointerdown") this.canvas.setPointerCapture(event.pointerId);
    if (event.type === "pointermove" && event.buttons === 1 && earlier) {
      this.#move(earlier.x - event.offsetX, earlier.y - event.offsetY);
    }
    this.#redraw();
  }

  #onWheel(event: WheelEvent): void {
    event.preventDefault();
    const place = (event.offsetX - this.#left) / this.#plotWidth;
    if (place < 0) this.#move(0, event.deltaY);
    else if (event.shiftKey) this.#move(event.deltaX + event.deltaY, 0);
    else if (Math.abs(event.deltaX) > Math.abs(event.deltaY)) this.#move(event.deltaX, 0);
    else this.zoom(2 ** (-event.deltaY / WHEEL_PIXELS_TO_DOUBLE), place);
  }

  #onKey(event: KeyboardEvent): void {
    const actions: Record<string, (() => void) | undefined> = {
      ArrowLeft: () => this.#move(-this.#plotWidth / 8, 0),
      ArrowRight: () => this.#move(this.#plotWidth / 8, 0),
      ArrowUp: () => this.#move(0, -TRACK_HEIGHT),
      ArrowDown: () => this.#move(0, TRACK_HEIGHT),
      "=": () => this.zoom(ZOOM_STEP),
    };
    const action = event.ctrlKey || event.metaKey || event.altKey ? undefined : actions[event.key];
    if (action) event.preventDefault();
    action?.();
  }

  /** However many events come, once for each frame of the screen. */
  #redraw(): void {
    this.#frameRequest ||= requestAnimationFrame(() => {
      this.#frameRequest = 0;
      const { clientWidth: width, clientHeight: height } = this.canvas;
      for (const [side, length] of [["width", width] as const, ["height", height] as const]) {
        const pixels = Math.round(length * devicePixelRatio);
        if (this.canvas[side] !== pixels) this.canvas[side] = pixels;
      }
      const view = this.#view;
      const tracks = this.#tracks;
      this.#painter?.paint({ width, height, left: this.#left, scroll: this.#scroll, view, tracks });
      this.onState({ start: view.start, width: view.width, bar: this.#barAtPointer() });
    });
  }
}
