import type { VNode } from "preact";
import { useLayoutEffect, useMemo, useRef, useState } from "preact/hooks";
import { jobPath } from "../api/client";
import type { ProfileSummary, Timeline } from "../api/profile_types";
import { useQuery } from "../api/query";
import type { Job } from "../api/types";
import { count, nanoseconds } from "../format";
import { Notes, useProfile } from "../profile/sections";
import { IconButton } from "../ui/action";
import { Empty, Loaded } from "../ui/notices";
import { Chart, ZOOM_STEP, type ChartState } from "./chart";
import { coloursOf, shortName } from "./painter";

const MOST_IN_LEGEND = 10;
/** A running job's timeline is loaded whole each time. */
const REFRESH_MS = 5000;

function Legend({ timeline }: { timeline: Timeline }): VNode {
  const entries = useMemo(() => {
    const colours = coloursOf(timeline);
    return timeline.names
      .map((entry, index) => ({ ...entry, colour: colours[index] ?? "" }))
      .filter(({ kind }) => kind !== "api" && kind !== "range")
      .slice(0, MOST_IN_LEGEND);
  }, [timeline]);
  return (
    <ul class="legend">
      {entries.map(({ name, colour }) => (
        <li style={{ "--swatch": `var(--${colour})` }} title={name}>
          {shortName(name)}
        </li>
      ))}
    </ul>
  );
}

function TimelineView({
  timeline,
  profile,
}: {
  timeline: Timeline;
  profile: ProfileSummary;
}): VNode {
  const opensAtGpuWork = useRef(profile.state !== "running");
  const canvas = useRef<HTMLCanvasElement>(null);
  const chart = useRef<Chart | null>(null);
  const [{ start, width, bar }, setState] = useState<ChartState>({ start: 0, width: 0, bar: null });
  useLayoutEffect(() => {
    chart.current = canvas.current && new Chart(canvas.current, setState);
    return () => chart.current?.dispose();
  }, []);
  useLayoutEffect(() => {
    chart.current?.show(timeline);
    if (opensAtGpuWork.current) chart.current?.showGpuWork();
    opensAtGpuWork.current = false;
  }, [timeline]);
  const zoomBy = (factor: number) => () => chart.current?.zoom(factor);
  return (
    <section class="card timeline">
      <header>
        <output class="faint">
          {nanoseconds(width)} from {nanoseconds(start)} · {count(profile.timeline_events)} events
          in all
        </output>
        <span class="spacer" />
        <IconButton icon="minus" label="Zoom out" shortcut="-" onClick={zoomBy(1 / ZOOM_STEP)} />
        <IconButton icon="plus" label="Zoom in" shortcut="+" onClick={zoomBy(ZOOM_STEP)} />
        <button type="button" class="button" onClick={() => chart.current?.showGpuWork()}>
          GPU work
        </button>
        <button
          type="button"
          class="button"
          aria-keyshortcuts="0"
          onClick={() => chart.current?.showAll()}
        >
          All
        </button>
      </header>
      <canvas ref={canvas} tabIndex={0} role="img" aria-label="Timeline. The arrow keys move it." />
      <footer>
        {bar ? (
          <>
            <b>{nanoseconds(bar.duration)}</b>
            <span class="faint">at {nanoseconds(bar.start, bar.start, 3)}</span>
            <code>{timeline.names[bar.name]?.name}</code>
          </>
        ) : (
          <span class="faint">
            Scroll to zoom, drag to pan, and double-click a bar to go to it.
          </span>
        )}
      </footer>
      <Legend timeline={timeline} />
    </section>
  );
}

function LoadedTimeline({ job, profile }: { job: Job; profile: ProfileSummary }): VNode {
  const events = profile.timeline_events;
  const query = useQuery<Timeline>(`${jobPath(job.id)}/profile/timeline`, { version: events });
  return (
    <>
      <Notes notes={profile.notes} />
      {events > 0 ? (
        <Loaded query={query}>
          {(timeline) => <TimelineView timeline={timeline} profile={profile} />}
        </Loaded>
      ) : (
        <section class="card">
          <Empty icon="pulse" title="Nothing is recorded" />
        </section>
      )}
    </>
  );
}

export function TimelineTab({ job }: { job: Job }): VNode {
  return (
    <Loaded query={useProfile(job, REFRESH_MS)}>
      {(profile) => <LoadedTimeline job={job} profile={profile} />}
    </Loaded>
  );
}
