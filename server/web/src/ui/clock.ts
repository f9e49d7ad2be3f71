import { Store, useStore } from "../store";

const tick = new Store(0);
setInterval(() => {
  if (!document.hidden) tick.set(tick.value + 1);
}, 1000);

/** The time, with a redraw each second. */
export function useNow(): number {
  useStore(tick);
  return Date.now();
}
