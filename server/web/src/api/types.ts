// What the dashboard reads of schema/openapi.yaml.

/** Arguments and paths need not be UTF-8. */
export type Bytes = string | { base64: string };

export interface Resources {
  gpus: number | null;
  gpu_type: string | null;
  cpus: number | null;
  mem: number | null;
  time: number | null;
  partition: string | null;
  account: string | null;
}

export type JobState =
  "staging" | "queued" | "running" | "succeeded" | "failed" | "cancelled" | "timed_out" | "lost";

export interface Job {
  id: string;
  name: string;
  site: string;
  state: JobState;
  reason: string;
  exit_code: number | null;
  resources: Resources;
  modules: string[];
  hold: string | null;
  scheduler_id: string | null;
  node: string | null;
  visible_gpus: string | null;
  gpu_model: string | null;
  toolkit: string | null;
  shipped: Bytes[];
  folder: Bytes | null;
  upload: { done: number; total: number } | null;
  link_problem: string | null;
  notes: string[];
  output_bytes: number;
  has_profile: boolean;
  gpu_peaks: { use_percent: number | null; memory: number | null } | null;
  created_at: string;
  queued_at: string | null;
  started_at: string | null;
  ended_at: string | null;
}

export interface InputFile {
  path: Bytes;
  sha256: string;
  size: number;
}

export interface JobSpec {
  program: Bytes;
  args: Bytes[];
  files: InputFile[];
  hold: { placeholder: boolean } | null;
}

export interface JobDetail extends Job {
  spec: JobSpec;
  submission: { command: Bytes[]; script: Bytes };
}

export interface JobPage {
  jobs: Job[];
  next: string | null;
}

export interface JobUpdate {
  job: Job;
  last: boolean;
}

export interface Hold {
  id: string;
  site: string;
  state: "queued" | "idle" | "busy" | "releasing";
  resources: Resources;
  time_left: number | null;
  idle_left: number | null;
  node: string | null;
}

export interface ResultFile {
  path: Bytes;
  size: number;
}

export interface ResultList {
  files: ResultFile[];
  fetched: ResultFile[];
  has_more: boolean;
  folder: Bytes | null;
}

export interface NodeKind {
  partition: string | null;
  gpu_type: string | null;
  seen: {
    driver: string | null;
    driver_cuda: string | null;
    gpus: { name: string; memory: number | null }[];
  }[];
}

export type LinkState = "disconnected" | "connecting" | "connected" | "login_needed";

export interface Site {
  name: string;
  is_default: boolean;
  link: LinkState;
  link_problem: string | null;
  settings: { ssh: string | null; scheduler: "slurm" | "sge" | "local" | null };
  kinds: NodeKind[];
}

export interface Question {
  site: string;
  prompt: Bytes;
  kind: "secret" | "plain" | "notice" | "keys" | "signature";
}

export interface ErrorReply {
  error: string;
  message: string;
  missing_blobs?: string[];
}
