// A timeline's bars, arranged so that drawing costs by the pixel and not by the bar.
import type { Lane, Timeline } from "../api/profile_types";

export interface Bar {
  name: number;
  start: number;
  duration: number;
}

/** The first index whose value is above `value`, among values that ascend. */
function firstAbove(values: number[], value: number): number {
  let [low, high] = [0, values.length];
  while (low < high) {
    const middle = (low + high) >>> 1;
    if ((values[middle] ?? 0) > value) high = middle;
    else low = middle + 1;
  }
  return low;
}

/** One lane. Its bars are in order, and never overlap. */
export class Track {
  readonly #ends: number[];
  readonly #busyAfter: number[];

  /** One that continues the track above, as nested ranges do, has no label. */
  constructor(
    readonly lane: Lane,
    readonly label: string,
  ) {
    let busy = 0;
    this.#ends = lane.start_ns.map((start, index) => start + (lane.duration_ns[index] ?? 0));
    this.#busyAfter = lane.duration_ns.map((duration) => (busy += duration));
  }

  get end(): number {
    return this.#ends.at(-1) ?? -Infinity;
  }

  bar(index: number): Bar {
    return {
      name: this.lane.name[index] ?? 0,
      start: this.lane.start_ns[index] ?? Infinity,
      duration: this.lane.duration_ns[index] ?? 0,
    };
  }

  firstEndingAfter(time: number): number {
    return firstAbove(this.#ends, time);
  }

  firstStartingAfter(time: number): number {
    return firstAbove(this.lane.start_ns, time);
  }

  /** The time that the bars from `first` up to `end` take. */
  busy(first: number, end: number): number {
    return (this.#busyAfter[end - 1] ?? 0) - (this.#busyAfter[first - 1] ?? 0);
  }

  /** The bar at `time`, or else one that is at most `slack` away. */
  barNear(time: number, slack: number): Bar | null {
    const exact = this.bar(this.firstEndingAfter(time));
    const found = exact.start <= time ? exact : this.bar(this.firstEndingAfter(time - slack));
    return found.start <= time + slack ? found : null;
  }
}

export function tracksOf({ lanes }: Timeline): Track[] {
  const manyProcesses = lanes.some((lane) => lane.process !== lanes[0]?.process);
  const labelOf = ({ label, process }: Lane): string =>
    manyProcesses ? `${label} · ${process}` : label;
  return lanes.map((lane) => new Track(lane, lane.depth > 0 ? "" : labelOf(lane)));
}
