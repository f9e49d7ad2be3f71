// What shows in place of content, or above it.
import type { ComponentChildren, VNode } from "preact";
import { hasCode } from "../api/client";
import type { Query } from "../api/query";
import { Icon, type IconName } from "./icon";

export type Tone = "good" | "bad" | "wait" | "busy" | "calm";

interface EmptyProps {
  icon: IconName;
  title: string;
  children?: ComponentChildren;
}

export function Empty({ icon, title, children }: EmptyProps): VNode {
  return (
    <div class="empty">
      <span class="emblem">
        <Icon name={icon} />
      </span>
      <h2>{title}</h2>
      {children}
    </div>
  );
}

export function Banner({ tone, children }: { tone: Tone; children: ComponentChildren }): VNode {
  return (
    <div class={`banner ${tone}`} role={tone === "bad" ? "alert" : "status"}>
      <Icon name={tone === "good" ? "check" : "alert"} />
      <div>{children}</div>
    </div>
  );
}

export function Loading(): VNode {
  return (
    <div class="loading" role="status" aria-label="Loading">
      <i />
      <i />
      <i />
    </div>
  );
}

interface LoadedProps<T> {
  query: Query<T>;
  children: (data: T) => VNode;
}

export function Loaded<T>({ query, children }: LoadedProps<T>): VNode {
  if (query.data !== undefined) {
    return (
      <>
        {query.error && !hasCode(query.error, "gone") && (
          <Banner tone="bad">
            <strong>This is out of date:</strong> {query.error.message}
          </Banner>
        )}
        {children(query.data)}
      </>
    );
  }
  if (!query.error) return <Loading />;
  return (
    <Empty icon="alert" title="This cannot be shown">
      <p class="sentence">{query.error.message}</p>
    </Empty>
  );
}

export function Command({ children }: { children: string }): VNode {
  return <code class="command">{children}</code>;
}

export function Meter({ share, label }: { share: number; label: string }): VNode {
  return <progress value={share} aria-label={label} />;
}
