// A key presses or focuses whichever element names it in aria-keyshortcuts.
import type { VNode } from "preact";
import { useEffect } from "preact/hooks";
import { Dialog } from "../ui/dialog";

const HELP = [
  ["/", "Search"],
  ["j k", "Next and previous job"],
  ["Enter", "Open the job"],
  ["1 … 7", "A job's tabs"],
  ["g", "Jobs"],
  ["s", "Sites"],
  ["n", "Submit a file"],
  ["t", "Light or dark"],
  ["← → + − 0", "Pan, zoom and reset the timeline"],
] as const;

function moveAmongRows(step: number): void {
  const rows = [...document.querySelectorAll<HTMLElement>("a.row-link")];
  const current = rows.findIndex((row) => row === document.activeElement);
  rows[current < 0 ? 0 : current + step]?.focus();
}

function onKey(event: KeyboardEvent): void {
  const isTyping = (event.target as Element).matches("input, select");
  const isTaken = event.ctrlKey || event.metaKey || event.altKey || event.defaultPrevented;
  if (isTyping || isTaken || document.querySelector("dialog[open]")) return;
  if (event.key === "j" || event.key === "k") moveAmongRows(event.key === "j" ? 1 : -1);
  const target = document.querySelector<HTMLElement>(
    `[aria-keyshortcuts="${CSS.escape(event.key)}"]`,
  );
  if (!target) return;
  event.preventDefault();
  if (target instanceof HTMLInputElement) target.select();
  else target.click();
}

export function useShortcuts(): void {
  useEffect(() => {
    addEventListener("keydown", onKey);
    return () => removeEventListener("keydown", onKey);
  }, []);
}

export function ShortcutHelp({ onClose }: { onClose: () => void }): VNode {
  return (
    <Dialog title="Keys" onClose={onClose}>
      <dl class="facts">
        {HELP.map(([keys, meaning]) => (
          <div>
            <dt>{keys.split(" ").map((key) => (key === "…" ? " … " : <kbd>{key}</kbd>))}</dt>
            <dd>{meaning}</dd>
          </div>
        ))}
      </dl>
    </Dialog>
  );
}
