import type { VNode } from "preact";
import { logInToSite } from "../api/questions";
import { useQuery } from "../api/query";
import type { LinkState, NodeKind, Site } from "../api/types";
import { size } from "../format";
import { link } from "../route";
import { Action } from "../ui/action";
import { Banner, Command, Empty, Loaded, type Tone } from "../ui/notices";

const LINKS: Record<LinkState, [string, Tone]> = {
  connected: ["connected", "good"],
  connecting: ["connecting", "busy"],
  disconnected: ["not connected", "calm"],
  login_needed: ["login needed", "wait"],
};

const SCHEDULERS = { slurm: "Slurm", sge: "Grid Engine", local: "This machine, with no scheduler" };

function distinct(values: (string | null)[]): string {
  return [...new Set(values)].filter(Boolean).join(", ") || "–";
}

function KindRow({ kind }: { kind: NodeKind }): VNode {
  const models = kind.seen
    .flatMap((node) => node.gpus)
    .map(({ name, memory }) => (memory ? `${name} (${size(memory)})` : name));
  return (
    <tr>
      <td>{kind.gpu_type ?? "–"}</td>
      <td>{kind.partition ?? "–"}</td>
      <td class="wide">{distinct(models)}</td>
      <td class="minor">{distinct(kind.seen.map((node) => node.driver))}</td>
      <td class="minor">{distinct(kind.seen.map((node) => node.driver_cuda))}</td>
    </tr>
  );
}

function SiteCard({ site }: { site: Site }): VNode {
  const [word, tone] = LINKS[site.link];
  const { scheduler, ssh } = site.settings;
  const kinds = site.kinds.filter(
    (kind) => kind.partition ?? kind.gpu_type ?? kind.seen.some((node) => node.gpus.length > 0),
  );
  return (
    <article class="card site" aria-label={`Site ${site.name}`}>
      <header>
        <div>
          <h2>
            {site.name}
            {scheduler !== "local" && <span class={`pill ${tone}`}>{word}</span>}
            {site.is_default && <span class="pill calm">default</span>}
          </h2>
          <p class="faint">
            {[scheduler && SCHEDULERS[scheduler], ssh].filter(Boolean).join(" · ")}
          </p>
        </div>
        {site.link !== "connected" && scheduler !== "local" && (
          <Action
            run={() => logInToSite(site.name)}
            icon="key"
            primary={site.link === "login_needed"}
          >
            Log in
          </Action>
        )}
        <a class="button" href={link("jobs", { site: site.name })}>
          Jobs
        </a>
      </header>
      {site.link_problem && (
        <Banner tone="wait">
          <p class="sentence">{site.link_problem}</p>
        </Banner>
      )}
      {kinds.length > 0 && (
        <table aria-label="GPU types">
          <thead>
            <tr>
              <th>GPU type</th>
              <th>Partition</th>
              <th class="wide">Models seen</th>
              <th class="minor">Driver</th>
              <th class="minor">Up to CUDA</th>
            </tr>
          </thead>
          <tbody>
            {kinds.map((kind) => (
              <KindRow kind={kind} />
            ))}
          </tbody>
        </table>
      )}
    </article>
  );
}

export function SitesPage(): VNode {
  const query = useQuery<{ sites: Site[] }>("/v1/sites", { live: true });
  return (
    <Loaded query={query}>
      {({ sites }) => (
        <>
          <h1 class="unseen">Sites</h1>
          {sites.map((site) => (
            <SiteCard key={site.name} site={site} />
          ))}
          {sites.every((site) => site.settings.scheduler === "local") && (
            <Empty icon="chip" title="No cluster yet">
              <p>An ordinary account on a Slurm or Grid Engine cluster is all that it takes.</p>
              <Command>gpurun site add NAME --ssh USER@HOST</Command>
            </Empty>
          )}
        </>
      )}
    </Loaded>
  );
}
