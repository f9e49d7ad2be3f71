// Whether the gateway is there, and when something in it has changed.
import { Store } from "../store";
import { hasCode, openSocket, pause } from "./client";

export type Connection = "connecting" | "live" | "gone" | "logged_out";

interface ChangeNotice {
  active_jobs: number;
}

const LONGEST_RETRY_MS = 10_000;

export const connection = new Store<Connection>("connecting");
export const lastNotice = new Store<ChangeNotice>({ active_jobs: 0 });

/** Makes every live query look again. */
export function refresh(): void {
  lastNotice.set({ ...lastNotice.value });
}

/** Returns when the session is no longer good. */
export async function followChanges(): Promise<void> {
  for (let retry = 250; ; retry = Math.min(2 * retry, LONGEST_RETRY_MS)) {
    try {
      const socket = await openSocket<ChangeNotice>(
        "/v1/changes",
        {},
        { onMessage: (notice) => lastNotice.set(notice) },
      );
      connection.set("live");
      retry = 250;
      await socket.closed;
    } catch (error) {
      connection.set(hasCode(error, "unauthorized") ? "logged_out" : "gone");
      if (connection.value === "logged_out") return;
    }
    await pause(retry);
  }
}
