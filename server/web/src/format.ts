// Numbers, times and resources as people read them.
import type { Bytes, Resources } from "./api/types";

export function rawBytes(value: Bytes): Uint8Array {
  return typeof value === "string"
    ? new TextEncoder().encode(value)
    : Uint8Array.from(atob(value.base64), (letter) => letter.charCodeAt(0));
}

export function text(value: Bytes): string {
  return typeof value === "string" ? value : new TextDecoder().decode(rawBytes(value));
}

const GROUPED = new Intl.NumberFormat("en");

export function count(value: number): string {
  return GROUPED.format(value);
}

export function plural(value: number, noun: string): string {
  return `${count(value)} ${noun}${value === 1 ? "" : "s"}`;
}

export function size(bytes: number): string {
  const power = Math.min(4, Math.floor(Math.log2(Math.max(bytes, 1)) / 10));
  const unit = ["B", "KiB", "MiB", "GiB", "TiB"][power] ?? "";
  return `${(bytes / 1024 ** power).toFixed(power === 0 ? 0 : 1)} ${unit}`;
}

/** The two largest units: `1h 30m`. */
export function duration(seconds: number): string {
  const whole = Math.max(0, Math.floor(seconds));
  const parts = [
    [Math.floor(whole / 86_400), "d"],
    [Math.floor(whole / 3600) % 24, "h"],
    [Math.floor(whole / 60) % 60, "m"],
    [whole % 60, "s"],
  ] as const;
  const first = parts.findIndex(([amount]) => amount > 0);
  const shown = first < 0 ? [] : parts.slice(first, first + 2).filter(([amount]) => amount > 0);
  return shown.map(([amount, unit]) => `${amount}${unit}`).join(" ") || "0s";
}

/** Finer than `duration`, for what took only a moment. */
export function elapsed(milliseconds: number): string {
  if (milliseconds < 1000) return `${Math.max(0, Math.round(milliseconds))}ms`;
  if (milliseconds < 9950) return `${(milliseconds / 1000).toFixed(1)}s`;
  return duration(milliseconds / 1000);
}

/** In the unit that suits `scale`, so that an axis has only one. */
export function nanoseconds(value: number, scale = value, digits?: number): string {
  const power = Math.min(3, Math.floor(Math.log10(Math.max(Math.abs(scale), 1)) / 3));
  const amount = value / 1000 ** power;
  const decimals = digits ?? (power === 0 ? 0 : 2);
  return `${amount.toFixed(decimals)} ${["ns", "µs", "ms", "s"][power] ?? ""}`;
}

const DAY = new Intl.DateTimeFormat(undefined, { dateStyle: "medium" });
const MOMENT = new Intl.DateTimeFormat(undefined, { dateStyle: "medium", timeStyle: "medium" });

export function moment(timestamp: string): string {
  return MOMENT.format(Date.parse(timestamp));
}

export function ago(timestamp: string, now: number): string {
  const seconds = (now - Date.parse(timestamp)) / 1000;
  if (seconds < 60) return "just now";
  if (seconds < 7 * 86_400) return `${duration(seconds).split(" ")[0] ?? ""} ago`;
  return DAY.format(Date.parse(timestamp));
}

export function gpus(resources: Resources, model: string | null = null): string {
  const number = resources.gpus ?? 0;
  const kind = model?.replace(/^NVIDIA /, "") ?? resources.gpu_type;
  if (number === 0) return "no GPU";
  return kind ? `${number} × ${kind}` : plural(number, "GPU");
}

/** As it would be typed in a shell. */
export function commandLine(words: Bytes[]): string {
  const quoted = (word: string): string =>
    /^[\w@%+=:,./-]+$/.test(word) ? word : `'${word.replaceAll("'", String.raw`'\''`)}'`;
  return words.map(text).map(quoted).join(" ");
}
