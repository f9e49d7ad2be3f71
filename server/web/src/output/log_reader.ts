// Puts a stretch of a job's output on a screen. However long the output, the work is bounded.
import { jobPath, openSocket, pause, queryString, request, type Socket } from "../api/client";
import type { JobUpdate } from "../api/types";
import { size } from "../format";
import type { Screen } from "./screen";

export const WINDOW_BYTES = 128 * 1024;
/** A program can print faster than a browser draws. This far behind, the screen skips ahead. */
const MOST_LAG = 16 * WINDOW_BYTES;
const RETRY_MS = 2000;
const NEWLINE = 10;

/** What the screen is sure to hold, as offsets, and how long the whole output is. */
export interface Extent {
  start: number;
  end: number;
  total: number;
}

/** How much of a stretch that starts in mid-line to leave out. */
function partialLine(bytes: Uint8Array): number {
  return bytes.subarray(0, 1024).indexOf(NEWLINE) + 1;
}

export async function showWindow(
  id: string,
  offset: number,
  screen: Screen,
  signal: AbortSignal,
): Promise<Omit<Extent, "total">> {
  const query = queryString({ offset, end: offset + WINDOW_BYTES });
  const response = await request(`${jobPath(id)}/output${query}`, { signal });
  const bytes = new Uint8Array(await response.arrayBuffer());
  const skipped = offset > 0 ? partialLine(bytes) : 0;
  screen.clear();
  await screen.write(bytes.subarray(skipped));
  screen.scrollToTop();
  return { start: offset + skipped, end: offset + bytes.length };
}

/** Shows the end of the output, and then what comes, until the job ends. */
export class TailFollower {
  #extent: Extent;
  #isMidLine: boolean;
  #isComplete = false;
  #unwritten = 0;
  #written = Promise.resolve();

  constructor(
    knownSize: number,
    private readonly screen: Screen,
    private readonly onExtent: (extent: Extent) => void,
  ) {
    const start = Math.max(0, knownSize - WINDOW_BYTES);
    this.#extent = { start, end: start, total: knownSize };
    this.#isMidLine = start > 0;
  }

  async follow(id: string, signal: AbortSignal): Promise<void> {
    this.screen.clear();
    while (!this.#isComplete && !signal.aborted) {
      const offset = this.#extent.end;
      await openSocket(`${jobPath(id)}/stream`, { offset }, this, signal)
        .then((socket) => socket.closed)
        .catch(() => undefined); // The page as a whole says that the gateway is gone.
      await (this.#extent.end === offset ? pause(RETRY_MS) : this.#written);
    }
  }

  onMessage({ job, last }: JobUpdate, socket: Socket): void {
    this.#isComplete = last;
    const { end } = this.#extent;
    if (job.output_bytes - end > MOST_LAG) {
      socket.close();
      const start = job.output_bytes - WINDOW_BYTES;
      void this.screen.write(`\x1b[0m\n\x1b[2m··· ${size(start - end)} skipped ···\x1b[0m\n`);
      this.#isMidLine = true;
      this.#extent = { start, end: start, total: job.output_bytes };
    }
  }

  /** The first byte names the stream; as in a terminal, both go to the one screen. */
  onBytes(message: Uint8Array, socket: Socket): void {
    const bytes = message.subarray(1);
    const skipped = this.#isMidLine ? partialLine(bytes) : 0;
    this.#isMidLine = false;
    const end = this.#extent.end + bytes.length;
    const start = Math.max(this.#extent.start + skipped, end - WINDOW_BYTES);
    const extent = (this.#extent = { start, end, total: Math.max(end, this.#extent.total) });
    this.#unwritten += bytes.length;
    this.#written = this.screen.write(bytes.subarray(skipped)).then(() => {
      this.#unwritten -= bytes.length;
      this.onExtent(extent);
    });
    // A browser cannot hold a WebSocket back, so it hangs up until it has caught up.
    if (this.#unwritten > MOST_LAG) socket.close();
  }
}
