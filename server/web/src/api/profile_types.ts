// What the dashboard reads of profiles and GPU samples. See schema/openapi.yaml.

export type Activity = "kernel" | "copy" | "memset" | "api" | "range";

export interface ProfileRow {
  name: string;
  calls: number;
  total_ns: number;
  avg_ns: number;
  min_ns: number;
  max_ns: number;
  share_ppm: number;
}

export interface Sections<Row> {
  gpu: Row[];
  api: Row[];
  ranges: Row[];
  notes: string[];
}

export interface ProfileSummary extends Sections<ProfileRow> {
  state: "running" | "complete" | "partial";
  timeline_events: number;
}

export interface ProfileChange {
  name: string;
  before: ProfileRow | null;
  after: ProfileRow | null;
  change_ppm: number | null;
}

export interface Lane {
  kind: "stream" | "api" | "range";
  label: string;
  process: number;
  depth: number;
  start_ns: number[];
  duration_ns: number[];
  name: number[];
}

export interface Timeline {
  span_ns: number;
  names: { kind: Activity; name: string }[];
  lanes: Lane[];
}

export interface GpuSeries {
  gpu: number;
  at_ms: number[];
  use_percent: (number | null)[];
  memory: (number | null)[];
  power_watts: (number | null)[];
}
