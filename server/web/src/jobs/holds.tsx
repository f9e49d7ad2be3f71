import type { VNode } from "preact";
import { get, queryString, request } from "../api/client";
import { answeringQuestions } from "../api/questions";
import { useQuery } from "../api/query";
import type { Hold } from "../api/types";
import { duration, gpus } from "../format";
import { Action } from "../ui/action";
import { useNow } from "../ui/clock";
import { Meter, type Tone } from "../ui/notices";

const TONES: Record<Hold["state"], Tone> = {
  queued: "wait",
  idle: "good",
  busy: "busy",
  releasing: "calm",
};

function release({ id }: Hold): Promise<unknown> {
  return answeringQuestions(() => request(`/v1/holds${queryString({ id })}`, { method: "DELETE" }));
}

function HoldCard({ hold, loadedAt }: { hold: Hold; loadedAt: number }): VNode {
  const age = (useNow() - loadedAt) / 1000;
  const left = hold.time_left === null ? null : hold.time_left - age;
  return (
    <article class="card hold" aria-label={`Hold ${hold.id}`}>
      <div>
        <h2>
          {gpus(hold.resources)} held at {hold.site}
          <span class={`pill ${TONES[hold.state]}`}>{hold.state}</span>
        </h2>
        <p class="faint">
          {left === null ? "Waiting for the scheduler" : `${duration(left)} left`}
          {hold.idle_left !== null && ` · ends in ${duration(hold.idle_left - age)} if unused`}
          {hold.node && ` · ${hold.node}`}
        </p>
      </div>
      {hold.state !== "releasing" && (
        <Action run={() => release(hold)} confirm="Give it up?">
          Release
        </Action>
      )}
      <Meter share={(left ?? 0) / (hold.resources.time ?? 1)} label="Time left" />
    </article>
  );
}

export function Holds(): VNode | null {
  const { data } = useQuery("/v1/holds", {
    live: true,
    load: async (target, signal) => ({
      ...(await get<{ holds: Hold[] }>(target, signal)),
      loadedAt: Date.now(),
    }),
  });
  return data?.holds.length ? (
    <section class="tiles" aria-label="Holds">
      {data.holds.map((hold) => (
        <HoldCard key={hold.id} hold={hold} loadedAt={data.loadedAt} />
      ))}
    </section>
  ) : null;
}
