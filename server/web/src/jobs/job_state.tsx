// How a job's state is put into words and colours.
import type { VNode } from "preact";
import type { Job, JobState } from "../api/types";
import { duration, elapsed, size } from "../format";
import { useNow } from "../ui/clock";
import { Icon, type IconName } from "../ui/icon";
import type { Tone } from "../ui/notices";

interface Look {
  word: string;
  tone: Tone;
  icon: IconName;
}

const LOOKS: Record<JobState, Look> = {
  staging: { word: "Staging", tone: "wait", icon: "upload" },
  queued: { word: "Queued", tone: "wait", icon: "clock" },
  running: { word: "Running", tone: "busy", icon: "spinner" },
  succeeded: { word: "Succeeded", tone: "good", icon: "check" },
  failed: { word: "Failed", tone: "bad", icon: "cross" },
  cancelled: { word: "Cancelled", tone: "calm", icon: "stop" },
  timed_out: { word: "Timed out", tone: "bad", icon: "clock" },
  lost: { word: "Lost", tone: "bad", icon: "alert" },
};

export function wasRefused(job: Job): boolean {
  return job.state === "failed" && !job.started_at;
}

export function lookOf(job: Job): Look {
  return wasRefused(job) ? { ...LOOKS.failed, word: "Refused" } : LOOKS[job.state];
}

export function StateBadge({ job }: { job: Job }): VNode {
  const { word, tone, icon } = lookOf(job);
  return (
    <span class={`state ${tone}`} title={word}>
      <Icon name={icon} />
      <span>{word}</span>
    </span>
  );
}

/** Why it waits, or why it ended as it did. */
export function explanation(job: Job): string {
  if (job.link_problem) return job.link_problem;
  if (job.upload) return `uploading, ${size(job.upload.done)} of ${size(job.upload.total)}`;
  return job.reason || (job.exit_code ? `exit status ${job.exit_code}` : "");
}

function Ticking({ from }: { from: string }): VNode {
  return <>{duration((useNow() - Date.parse(from)) / 1000)}</>;
}

/** With no end yet, it counts. */
export function Span({ from, to }: { from: string; to: string | null }): VNode {
  return to ? <>{elapsed(Date.parse(to) - Date.parse(from))}</> : <Ticking from={from} />;
}
