import type { InputHTMLAttributes, VNode } from "preact";
import { useState } from "preact/hooks";

interface DraftInputProps extends InputHTMLAttributes {
  value: string | number;
  onCommit: (value: string) => void;
}

/** Reports only a finished change. Until then, a redraw does not undo what the user has entered. */
export function DraftInput({ value, onCommit, ...attributes }: DraftInputProps): VNode {
  const [draft, setDraft] = useState<string | null>(null);
  return (
    <input
      {...attributes}
      value={draft ?? value}
      onInput={(event) => setDraft(event.currentTarget.value)}
      onBlur={() => setDraft(null)}
      onChange={(event) => {
        setDraft(null);
        onCommit(event.currentTarget.value);
      }}
    />
  );
}
