import type { VNode } from "preact";
import { Icon } from "./icon";

interface SearchBoxProps {
  label: string;
  value: string;
  onInput: (value: string) => void;
  onEnter?: (withShift: boolean) => void;
}

export function SearchBox({ label, value, onInput, onEnter }: SearchBoxProps): VNode {
  return (
    <label class="search">
      <Icon name="search" />
      <input
        type="search"
        placeholder={label}
        aria-label={label}
        aria-keyshortcuts="/"
        maxLength={200}
        spellcheck={false}
        value={value}
        onInput={(event) => onInput(event.currentTarget.value)}
        onKeyDown={(event) => {
          if (event.key === "Enter") onEnter?.(event.shiftKey);
          if (event.key === "Escape" && value === "") event.currentTarget.blur();
        }}
      />
      <kbd>/</kbd>
    </label>
  );
}
