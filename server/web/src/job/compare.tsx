import type { VNode } from "preact";
import { jobPath, queryString } from "../api/client";
import { useQuery } from "../api/query";
import type { Job, JobDetail } from "../api/types";
import { commandLine, elapsed, gpus, moment, size } from "../format";
import { fillPage } from "../jobs/job_search";
import { lookOf, StateBadge } from "../jobs/job_state";
import { Change, ProfileChanges } from "../profile/changes";
import { link, replaceRoute } from "../route";
import { DraftInput } from "../ui/draft_input";
import { Empty, Loaded } from "../ui/notices";

const SUGGESTIONS = 20;
const LARGEST_PAGE = 1000;

function searchTarget(search: string, before: string): string {
  return `/v1/jobs${queryString({ search, before })}`;
}

/** A search also finds longer names, so this goes on until it has a run of this very name. */
async function earlierRuns(target: string, name: string, signal: AbortSignal): Promise<Job[]> {
  const isNamesake = (job: Job): boolean => job.name === name;
  let page = await fillPage(target, SUGGESTIONS, signal);
  const runs = page.jobs;
  while (page.next !== null && !runs.some(isNamesake)) {
    page = await fillPage(searchTarget(name, page.next), LARGEST_PAGE, signal);
    runs.push(...page.jobs.filter(isNamesake).slice(0, SUGGESTIONS));
  }
  return runs;
}

function runTime({ started_at, ended_at }: Job): number | null {
  return started_at && ended_at ? Date.parse(ended_at) - Date.parse(started_at) : null;
}

function orDash<T>(value: T | null | undefined, show: (value: T) => string): string {
  return value === null || value === undefined ? "–" : show(value);
}

const FACTS: [string, (job: JobDetail) => VNode | string][] = [
  ["State", (job) => <StateBadge job={job} />],
  ["Command", ({ spec }) => <code>{commandLine([spec.program, ...spec.args])}</code>],
  ["GPU", (job) => `${gpus(job.resources, job.gpu_model)} at ${job.site}`],
  ["CUDA", (job) => job.modules.join(", ") || (job.toolkit ?? "–")],
  ["Peak GPU use", (job) => orDash(job.gpu_peaks?.use_percent, (use) => `${use}%`)],
  ["Peak GPU memory", (job) => orDash(job.gpu_peaks?.memory, size)],
  ["Ran", (job) => orDash(runTime(job), elapsed)],
];

function SideBySide({ job, other }: { job: JobDetail; other: JobDetail }): VNode {
  const [before, after] = [runTime(other), runTime(job)];
  return (
    <div class="card scrolls">
      <table class="side-by-side" aria-label="The two runs">
        <thead>
          <tr>
            <td />
            <th scope="col">
              <a href={link(`jobs/${other.id}`)}>Job {other.id}</a>
            </th>
            <th scope="col">Job {job.id} (this one)</th>
          </tr>
        </thead>
        <tbody>
          {FACTS.filter(([, show]) => show(job) !== "–" || show(other) !== "–").map(
            ([title, show]) => (
              <tr>
                <th scope="row">{title}</th>
                <td>{show(other)}</td>
                <td>
                  {show(job)}{" "}
                  {title === "Ran" && !!before && after !== null && (
                    <Change ratio={after / before - 1} />
                  )}
                </td>
              </tr>
            ),
          )}
        </tbody>
      </table>
    </div>
  );
}

function Comparison({ job, otherId }: { job: JobDetail; otherId: string }): VNode {
  return (
    <Loaded query={useQuery<JobDetail>(jobPath(otherId))}>
      {(other) => (
        <>
          <SideBySide job={job} other={other} />
          {job.has_profile && other.has_profile ? (
            <ProfileChanges job={job} other={other} />
          ) : (
            <p class="faint">
              Run both with <code>--profile</code> to see what changed for each kernel.
            </p>
          )}
        </>
      )}
    </Loaded>
  );
}

/** By default with the nearest earlier run of the same name, and with a profile if this has one. */
export function Compare({ job, chosen }: { job: JobDetail; chosen: string | null }): VNode {
  const query = useQuery(searchTarget(job.name, job.id), {
    load: (target, signal) => earlierRuns(target, job.name, signal),
  });
  const choose = (id: string): void => replaceRoute(link(`jobs/${job.id}/compare`, { with: id }));
  const picker = (earlier: Job[]): VNode => {
    const namesakes = earlier.filter((other) => other.name === job.name);
    const likeliest = namesakes.find((other) => other.has_profile === job.has_profile);
    const otherId = chosen ?? (likeliest ?? namesakes[0])?.id;
    return (
      <>
        <label class="toolbar">
          Compare with job
          <DraftInput
            class="job-choice"
            list="earlier-runs"
            inputMode="numeric"
            placeholder={otherId ?? "id"}
            value={chosen ?? ""}
            onCommit={(id) => choose(id.trim())}
          />
          <datalist id="earlier-runs">
            {earlier.map((other) => (
              <option value={other.id}>
                {other.name} · {lookOf(other).word} · {moment(other.created_at)}
              </option>
            ))}
          </datalist>
        </label>
        {otherId ? (
          <Comparison job={job} otherId={otherId} />
        ) : (
          <section class="card">
            <Empty icon="rerun" title="No earlier run has this name">
              <p>Enter the id of any job above.</p>
            </Empty>
          </section>
        )}
      </>
    );
  };
  return <Loaded query={query}>{picker}</Loaded>;
}
