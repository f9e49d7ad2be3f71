import type { VNode } from "preact";

const RING = "M8 1.75a6.25 6.25 0 1 0 0 12.5 6.25 6.25 0 0 0 0-12.5Z";

const PATHS = {
  alert: "M8 2 1.75 13.25h12.5L8 2ZM8 6.5v3M8 11.4v.1",
  back: "m10 3.5-4.5 4.5 4.5 4.5",
  check: `${RING}M5.25 8.25l2 2 3.5-4`,
  chip: "M4 4h8v8H4ZM6.5 1.5V4M9.5 1.5V4M6.5 12v2.5M9.5 12v2.5M1.5 6.5H4M1.5 9.5H4M12 6.5h2.5M12 9.5h2.5",
  clock: `${RING}M8 4.75V8l2.25 1.5`,
  close: "m4 4 8 8M12 4l-8 8",
  cross: `${RING}M5.75 5.75l4.5 4.5M10.25 5.75l-4.5 4.5`,
  down: "m3.5 6 4.5 4.5 4.5-4.5",
  download: "M8 2v8M4.75 7 8 10.25 11.25 7M2.5 13.5h11",
  file: "M9 1.75H3.5v12.5h9v-9L9 1.75ZM9 2v3.5h3.25",
  key: "M10.5 2a3.5 3.5 0 1 0 0 7 3.5 3.5 0 0 0 0-7ZM8 8l-5.5 5.5M4 12l1.75 1.75",
  keyboard: "M1.5 4h13v8.5h-13ZM4.5 7h.1M8 7h.1M11.5 7h.1M5 10h6",
  minus: "M3.5 8h9",
  moon: "M13.5 9.5a5.75 5.75 0 1 1-7-7 5 5 0 0 0 7 7Z",
  plus: "M3.5 8h9M8 3.5v9",
  pulse: "M1.5 8.5h3L6.5 3l3 10 2-4.5h3",
  rerun: "M13.5 8a5.5 5.5 0 1 1-1.8-4.05M12.25 1.5v3h-3",
  search: "M7 2.25a4.75 4.75 0 1 0 0 9.5 4.75 4.75 0 0 0 0-9.5ZM10.5 10.5 14 14",
  spinner: "M8 1.75A6.25 6.25 0 1 1 1.75 8",
  stop: `${RING}M3.6 12.4l8.8-8.8`,
  sun: "M8 5a3 3 0 1 0 0 6 3 3 0 0 0 0-6ZM8 1v1.25M8 13.75V15M1 8h1.25M13.75 8H15M3 3l1 1M12 12l1 1M3 13l1-1M12 4l1-1",
  terminal: "m3 4.5 3.5 3.5L3 11.5M8.5 12H13",
  up: "m3.5 10 4.5-4.5 4.5 4.5",
  upload: "M8 10.5v-8M4.75 5.5 8 2.25l3.25 3.25M2.5 13.5h11",
} as const;

export type IconName = keyof typeof PATHS;

export function Icon({ name }: { name: IconName }): VNode {
  return (
    <svg class={`icon icon-${name}`} viewBox="0 0 16 16" aria-hidden="true">
      <path d={PATHS[name]} />
    </svg>
  );
}
