import type { VNode } from "preact";
import type { Job } from "../api/types";
import { ago, gpus, moment } from "../format";
import { link } from "../route";
import { useNow } from "../ui/clock";
import { explanation, Span, StateBadge } from "./job_state";

function Ago({ at }: { at: string }): VNode {
  return (
    <time dateTime={at} title={moment(at)}>
      {ago(at, useNow())}
    </time>
  );
}

function JobRow({ job }: { job: Job }): VNode {
  const why = explanation(job);
  return (
    <tr>
      <td class="state-cell">
        <StateBadge job={job} />
      </td>
      <td class="number faint">{job.id}</td>
      <td class="wide">
        <div class="job-name">
          <a class="row-link" href={link(`jobs/${job.id}`)} title={why}>
            <bdi>{job.name}</bdi>
          </a>
          {why && <span class="faint">{why}</span>}
        </div>
      </td>
      <td class="minor">{job.site}</td>
      <td class="minor faint">{gpus(job.resources, job.gpu_model)}</td>
      <td class="number">{job.started_at && <Span from={job.started_at} to={job.ended_at} />}</td>
      <td class="number minor faint">
        <Ago at={job.created_at} />
      </td>
    </tr>
  );
}

export function JobTable({ jobs }: { jobs: Job[] }): VNode {
  return (
    <table class="jobs" aria-label="Jobs">
      <thead>
        <tr>
          <th class="state-cell">
            <span>State</span>
          </th>
          <th class="number">Id</th>
          <th class="wide">Name</th>
          <th class="minor">Site</th>
          <th class="minor">GPU</th>
          <th class="number">Ran</th>
          <th class="number minor">Submitted</th>
        </tr>
      </thead>
      <tbody>
        {jobs.map((job) => (
          <JobRow key={job.id} job={job} />
        ))}
      </tbody>
    </table>
  );
}
