// A timeline's bars, arranged so that drawing costs by the pixel and not by the bar.
import type { Lane, Timeline } from "../api/profile_types";

/** A lane gets further tracks for bars that overlap, as the kernels of a graph do. */
const MOST_TRACKS_PER_LANE = 6;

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

/** One row of bars, in the order of their starts. */
export class Track {
  readonly #starts: number[] = [];
  readonly #durations: number[] = [];
  readonly #names: number[] = [];
  /** The latest end so far, which ascends even where bars overlap. */
  readonly #reaches: number[] = [];
  readonly #busyBefore = [0];

  /** A track that continues the lane above has no label. */
  constructor(readonly label: string) {}

  get length(): number {
    return this.#starts.length;
  }

  get end(): number {
    return this.#reaches.at(-1) ?? -Infinity;
  }

  add(start: number, duration: number, name: number): void {
    this.#reaches.push(Math.max(this.end, start + duration));
    this.#busyBefore.push((this.#busyBefore.at(-1) ?? 0) + duration);
    this.#starts.push(start);
    this.#durations.push(duration);
    this.#names.push(name);
  }

  bar(index: number): Bar {
    return {
      name: this.#names[index] ?? 0,
      start: this.#starts[index] ?? Infinity,
      duration: this.#durations[index] ?? 0,
    };
  }

  firstEndingAfter(time: number): number {
    return firstAbove(this.#reaches, time);
  }

  firstStartingAfter(time: number): number {
    return firstAbove(this.#starts, time);
  }

  /** The time that the bars from `first` up to `end` take. */
  busy(first: number, end: number): number {
    return (this.#busyBefore[end] ?? 0) - (this.#busyBefore[first] ?? 0);
  }

  /** The bar at `time`, or else one that is at most `slack` away. */
  barNear(time: number, slack: number): Bar | null {
    const exact = this.bar(this.firstEndingAfter(time));
    const found = exact.start <= time ? exact : this.bar(this.firstEndingAfter(time - slack));
    return found.start <= time + slack ? found : null;
  }
}

function tracksOfLane(lane: Lane, label: string): Track[] {
  const tracks = [new Track(label)];
  lane.start_ns.forEach((start, index) => {
    let free = tracks.find((track) => track.end <= start);
    if (!free && tracks.length < MOST_TRACKS_PER_LANE) tracks.push((free = new Track("")));
    (free ?? tracks.at(-1))?.add(start, lane.duration_ns[index] ?? 0, lane.name[index] ?? 0);
  });
  return tracks;
}

export function tracksOf({ lanes }: Timeline): Track[] {
  const manyProcesses = lanes.some((lane) => lane.process !== lanes[0]?.process);
  const labels = lanes.map(({ label, process }) =>
    manyProcesses ? `${label} · ${process}` : label,
  );
  return lanes.flatMap((lane, index) =>
    tracksOfLane(lane, labels[index] === labels[index - 1] ? "" : (labels[index] ?? "")),
  );
}
