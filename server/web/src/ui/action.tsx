// Buttons that call the gateway, and the place where their failures show.
import type { ComponentChildren, VNode } from "preact";
import { useState } from "preact/hooks";
import { refresh } from "../api/connection";
import { Store, useStore } from "../store";
import { Icon, type IconName } from "./icon";
import { Banner } from "./notices";

const failure = new Store<string | null>(null);
addEventListener("hashchange", () => failure.set(null));

export function showFailure(error: unknown): void {
  failure.set((error as Error).message);
}

interface ActionProps {
  run: () => Promise<unknown>;
  icon?: IconName;
  /** For what cannot be undone: the words for the second press that it then takes. */
  confirm?: string;
  label?: string;
  primary?: boolean;
  children?: ComponentChildren;
}

export function Action({ run, icon, confirm, label, primary, children }: ActionProps): VNode {
  const [phase, setPhase] = useState<"ready" | "asking" | "busy">("ready");
  const press = async (): Promise<void> => {
    if (phase === "busy") return;
    setPhase(confirm && phase === "ready" ? "asking" : "busy");
    if (confirm && phase === "ready") return;
    failure.set(null);
    await run().catch(showFailure);
    setPhase("ready");
    refresh();
  };
  const shownIcon = phase === "busy" ? "spinner" : icon;
  return (
    <button
      type="button"
      class={`button ${phase === "asking" ? "danger" : primary ? "primary" : ""}`}
      aria-label={label}
      title={label}
      aria-busy={phase === "busy"}
      onClick={() => void press()}
      onBlur={() => setPhase((now) => (now === "asking" ? "ready" : now))}
    >
      {shownIcon && <Icon name={shownIcon} />}
      {phase === "asking" ? confirm : children}
    </button>
  );
}

interface IconButtonProps {
  icon: IconName;
  label: string;
  shortcut?: string;
  onClick: () => void;
}

export function IconButton({ icon, label, shortcut, onClick }: IconButtonProps): VNode {
  return (
    <button
      type="button"
      class="button quiet"
      aria-label={label}
      title={label}
      aria-keyshortcuts={shortcut}
      onClick={onClick}
    >
      <Icon name={icon} />
    </button>
  );
}

export function ActionFailure(): VNode | null {
  const message = useStore(failure);
  return message === null ? null : (
    <div class="toast">
      <Banner tone="bad">
        <p class="sentence">{message}</p>
      </Banner>
      <IconButton icon="close" label="Dismiss" onClick={() => failure.set(null)} />
    </div>
  );
}
