import { connection } from "../api/connection";
import { Store, useStore } from "../store";

const tick = new Store(Date.now());
setInterval(() => {
  if (!document.hidden && connection.value !== "gone") tick.set(Date.now());
}, 1000);

/** The time, with a redraw each second. It stands still while nothing new can be known. */
export function useNow(): number {
  const lastTick = useStore(tick);
  return connection.value === "gone" ? lastTick : Date.now();
}
