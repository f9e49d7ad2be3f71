import type { VNode } from "preact";
import type { Job } from "../api/types";
import { duration, moment } from "../format";
import { lookOf, Span } from "../jobs/job_state";

/** The steps of a job's life, each with the time that it took. */
export function Steps({ job }: { job: Job }): VNode {
  const limit = job.resources.time;
  const steps = [
    { title: "Staging", at: job.created_at },
    { title: job.hold ? "Waiting" : "Queued", at: job.queued_at },
    { title: "Running", at: job.started_at, note: limit ? `of ${duration(limit)}` : "" },
  ];
  const { word, tone } = lookOf(job);
  return (
    <ol class="steps" aria-label="Steps">
      {steps.map(({ title, at, note }, index) => {
        const until = steps.slice(index + 1).find((later) => later.at)?.at ?? job.ended_at;
        return (
          <li class={at ? (until ? "past" : `present ${tone}`) : ""} title={at ? moment(at) : ""}>
            <span>{title}</span>
            <b>{at ? <Span from={at} to={until} /> : "–"}</b>
            {at && note && <small>{note}</small>}
          </li>
        );
      })}
      <li class={job.ended_at ? `last ${tone}` : ""}>
        <span>{job.ended_at ? word : "End"}</span>
        <b>{job.exit_code === null ? "–" : `exit ${job.exit_code}`}</b>
      </li>
    </ol>
  );
}
