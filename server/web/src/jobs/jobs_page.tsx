import type { VNode } from "preact";
import { queryString } from "../api/client";
import { useQuery } from "../api/query";
import type { JobPage, Site } from "../api/types";
import { link, replaceRoute } from "../route";
import { Banner, Command, Empty, Loaded } from "../ui/notices";
import { SearchBox } from "../ui/search_box";
import { Holds } from "./holds";
import { fillPage } from "./job_search";
import { JobTable } from "./job_table";

const PAGE_SIZE = 50;

const STATE_FILTERS = [
  ["All", ""],
  ["Running", "running"],
  ["Waiting", "staging,queued"],
  ["Succeeded", "succeeded"],
  ["Failed", "failed,timed_out,lost"],
  ["Cancelled", "cancelled"],
] as const;

type Filter = Record<"search" | "state" | "site" | "before", string>;

function Toolbar({ filter, sites }: { filter: Filter; sites: Site[] }): VNode {
  const change = (part: Partial<Filter>): void =>
    replaceRoute(link("jobs", { ...filter, before: "", ...part }));
  return (
    <div class="toolbar">
      <SearchBox
        label="Search by name or id"
        value={filter.search}
        onInput={(search) => change({ search })}
        onEnter={() => document.querySelector<HTMLElement>("a.row-link")?.focus()}
      />
      <div class="segments" role="group" aria-label="State">
        {STATE_FILTERS.map(([title, state]) => (
          <button
            type="button"
            aria-pressed={state === filter.state}
            onClick={() => change({ state })}
          >
            {title}
          </button>
        ))}
      </div>
      <select
        aria-label="Site"
        value={filter.site}
        onChange={(event) => change({ site: event.currentTarget.value })}
      >
        <option value="">All sites</option>
        {sites.map(({ name }) => (
          <option value={name}>{name}</option>
        ))}
      </select>
    </div>
  );
}

function NoJobs({ filter }: { filter: Filter }): VNode {
  return Object.values(filter).some(Boolean) ? (
    <Empty icon="search" title="No job matches">
      <a class="button" href={link("jobs")}>
        Show all jobs
      </a>
    </Empty>
  ) : (
    <Empty icon="upload" title="No jobs yet">
      <p>Drop a program or a .cu file on this page, or start one from your terminal.</p>
      <Command>gpurun submit ./a.out --gpus 1</Command>
    </Empty>
  );
}

function Pager({ filter, next }: { filter: Filter; next: string | null }): VNode | null {
  if (!filter.before && !next) return null;
  const toTop = (): void => scrollTo(0, 0);
  return (
    <footer class="pager">
      {filter.before && (
        <a class="button" href={link("jobs", { ...filter, before: "" })} onClick={toTop}>
          Newest
        </a>
      )}
      {next && (
        <a class="button" href={link("jobs", { ...filter, before: next })} onClick={toTop}>
          Older
        </a>
      )}
    </footer>
  );
}

export function JobsPage({ query }: { query: URLSearchParams }): VNode {
  const filter: Filter = {
    search: query.get("search") ?? "",
    state: query.get("state") ?? "",
    site: query.get("site") ?? "",
    before: query.get("before") ?? "",
  };
  const page = useQuery<JobPage>(`/v1/jobs${queryString(filter)}`, {
    live: true,
    smooth: true,
    load: (target, signal) => fillPage(target, PAGE_SIZE, signal),
  });
  const sites = useQuery<{ sites: Site[] }>("/v1/sites", { live: true }).data?.sites ?? [];
  return (
    <>
      <h1 class="unseen">Jobs</h1>
      {sites
        .filter((site) => site.link === "login_needed")
        .map(({ name }) => (
          <Banner key={name} tone="wait">
            <strong>{name} needs a login.</strong> Its jobs go on meanwhile.{" "}
            <a href={link("sites")}>Log in</a>
          </Banner>
        ))}
      <Holds />
      <Toolbar filter={filter} sites={sites} />
      <section class="card">
        <Loaded query={page}>
          {({ jobs, next }) => (
            <>
              {jobs.length > 0 ? <JobTable jobs={jobs} /> : <NoJobs filter={filter} />}
              <Pager filter={filter} next={next} />
            </>
          )}
        </Loaded>
      </section>
    </>
  );
}
