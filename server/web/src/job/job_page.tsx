import type { VNode } from "preact";
import { hasCode } from "../api/client";
import type { JobDetail } from "../api/types";
import { gpus } from "../format";
import { explanation, lookOf, StateBadge, wasRefused } from "../jobs/job_state";
import { Profile } from "../profile/profile";
import { link } from "../route";
import { TimelineTab } from "../timeline/timeline_tab";
import { Icon } from "../ui/icon";
import { lazy } from "../ui/lazy";
import { Banner, Empty, Loaded } from "../ui/notices";
import { Compare } from "./compare";
import { Details } from "./details";
import { Files } from "./files";
import { JobActions } from "./job_actions";
import { ReceiptMessages } from "./receipt";
import { Steps } from "./steps";
import { useJob } from "./use_job";

const Output = lazy(async () => (await import("../output/output")).Output);
const GpuPlots = lazy(async () => (await import("../gpu/gpu_plots")).GpuPlots);

interface JobPageProps {
  id: string;
  tab?: string;
  query: URLSearchParams;
}

function tabsOf(job: JobDetail, query: URLSearchParams): Record<string, VNode> {
  const profiled = { Profile: <Profile job={job} />, Timeline: <TimelineTab job={job} /> };
  return {
    Output: <Output job={job} />,
    ...(job.has_profile && profiled),
    GPU: <GpuPlots job={job} />,
    Compare: <Compare job={job} chosen={query.get("with")} />,
    Files: <Files job={job} />,
    Details: <Details job={job} />,
  };
}

function Explanation({ job }: { job: JobDetail }): VNode | null {
  const why = explanation(job);
  if (!why) return null;
  const { word, tone } = lookOf(job);
  return (
    <Banner tone={job.link_problem ? "wait" : tone}>
      <strong>{wasRefused(job) ? "Refused before it ran" : word}:</strong>{" "}
      <span class="prompt">{why}</span>{" "}
      {job.link_problem && <a href={link("sites")}>See the site</a>}
    </Banner>
  );
}

function JobView({ job, tab, query }: Omit<JobPageProps, "id"> & { job: JobDetail }): VNode {
  const tabs = tabsOf(job, query);
  const shown = Object.keys(tabs).find((title) => title.toLowerCase() === tab) ?? "Output";
  const place = [`Job ${job.id}`, job.site, job.node, gpus(job.resources, job.gpu_model)];
  return (
    <>
      <header class="job-head">
        <a class="button quiet" href={link("jobs")} aria-label="All jobs">
          <Icon name="back" />
        </a>
        <div>
          <h1>
            <bdi>{job.name}</bdi> <StateBadge job={job} />
          </h1>
          <p class="faint">{[...place, ...job.modules].filter(Boolean).join(" · ")}</p>
        </div>
        <JobActions job={job} />
      </header>
      <Steps job={job} />
      <Explanation job={job} />
      {job.notes.map((note) => (
        <p class="note sentence">{note}</p>
      ))}
      <ReceiptMessages id={job.id} />
      <nav class="tabs" aria-label="Views of the job">
        {Object.keys(tabs).map((title, index) => (
          <a
            key={title}
            href={link(`jobs/${job.id}/${title.toLowerCase()}`)}
            aria-current={title === shown && "page"}
            aria-keyshortcuts={String(index + 1)}
          >
            {title}
          </a>
        ))}
      </nav>
      <div class="tab" key={shown}>
        {tabs[shown]}
      </div>
    </>
  );
}

export function JobPage({ id, ...view }: JobPageProps): VNode {
  const query = useJob(id);
  return hasCode(query.error, "not_found") ? (
    <Empty icon="search" title={`There is no job ${id}`}>
      <p>It may have been removed.</p>
      <a class="button" href={link("jobs")}>
        Show all jobs
      </a>
    </Empty>
  ) : (
    <Loaded query={query}>{(job) => <JobView job={job} {...view} />}</Loaded>
  );
}
