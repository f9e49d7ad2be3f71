import type { VNode } from "preact";
import { jobPath } from "../api/client";
import type { GpuSeries } from "../api/profile_types";
import { useQuery } from "../api/query";
import type { Job } from "../api/types";
import { size } from "../format";
import { Empty, Loaded } from "../ui/notices";
import { Plot, type Quantity } from "./plot";

const MIB = 1024 ** 2;

const QUANTITIES: Quantity[] = [
  { title: "GPU use", member: "use_percent", show: (use) => `${use}%`, least: 100 },
  {
    title: "Memory",
    member: "memory",
    show: size,
    least: 4 * MIB,
    steps: Array.from({ length: 20 }, (_, power) => MIB * 2 ** power),
  },
  { title: "Power", member: "power_watts", show: (watts) => `${watts} W`, least: 10 },
];

function whyNoSamples(job: Job): string {
  if (!job.resources.gpus) return "This job asked for no GPU.";
  if (!job.ended_at) return "They come once a second while the program runs.";
  return "The job ran for under a second, or its node has no nvidia-smi.";
}

export function GpuPlots({ job }: { job: Job }): VNode {
  const query = useQuery<{ gpus: GpuSeries[] }>(`${jobPath(job.id)}/samples`, {
    every: !job.ended_at && 1000,
  });
  return (
    <Loaded query={query}>
      {({ gpus }) =>
        gpus.length > 0 ? (
          <div class="plots">
            {QUANTITIES.filter(({ member }) =>
              gpus.some((gpu) => gpu[member].some((value) => value !== null)),
            ).map((quantity) => (
              <Plot key={quantity.member} quantity={quantity} gpus={gpus} />
            ))}
          </div>
        ) : (
          <section class="card">
            <Empty icon="pulse" title="No GPU samples">
              <p>{whyNoSamples(job)}</p>
            </Empty>
          </section>
        )
      }
    </Loaded>
  );
}
