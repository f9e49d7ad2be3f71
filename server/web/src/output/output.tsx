import type { VNode } from "preact";
import { useEffect, useLayoutEffect, useRef, useState } from "preact/hooks";
import { download, get, jobPath, queryString } from "../api/client";
import type { Job } from "../api/types";
import { size } from "../format";
import { Action, IconButton, showFailure } from "../ui/action";
import { DraftInput } from "../ui/draft_input";
import { Empty } from "../ui/notices";
import { SearchBox } from "../ui/search_box";
import { showWindow, TailFollower, WINDOW_BYTES, type Extent } from "./log_reader";
import { Screen, type Matches } from "./screen";

/** An offset, or the end with all that follows. */
type Place = number | "tail";

const SLIDER_STEPS = 1000;
const NO_MATCHES: Matches = { resultIndex: -1, resultCount: 0 };

function Silence({ job }: { job: Job }): VNode {
  if (job.ended_at) {
    return <Empty icon="terminal" title={job.started_at ? "It printed nothing" : "It never ran"} />;
  }
  return job.started_at ? (
    <Empty icon="terminal" title="Nothing printed yet" />
  ) : (
    <Empty icon="clock" title="Waiting to start">
      <p>Its output will show here as it is printed.</p>
    </Empty>
  );
}

interface PagingProps {
  extent: Extent;
  place: Place;
  onMove: (place: Place) => void;
}

function Paging({ extent: { start, end, total }, place, onMove }: PagingProps): VNode {
  // Windows overlap, so that the line which one cuts is whole in the next.
  const stride = WINDOW_BYTES - 4096;
  const lastStart = total - WINDOW_BYTES;
  const moveTo = (offset: number): void =>
    onMove(offset >= lastStart ? "tail" : Math.max(0, offset));
  const button = (title: string, isThere: boolean, offset: number): VNode => (
    <button type="button" class="button" disabled={isThere} onClick={() => moveTo(offset)}>
      {title}
    </button>
  );
  return (
    <footer class="paging">
      {button("Start", start === 0, 0)}
      {button("Earlier", start === 0, start - stride)}
      <DraftInput
        type="range"
        aria-label="Place in the output"
        max={SLIDER_STEPS}
        value={place === "tail" ? SLIDER_STEPS : Math.round((SLIDER_STEPS * place) / lastStart)}
        onCommit={(step) => moveTo(Math.floor((lastStart * Number(step)) / SLIDER_STEPS))}
      />
      <span class="faint">
        {place === "tail" ? "End" : size(end)} of {size(total)}
      </span>
      {button("Later", place === "tail", start + stride)}
      {button("End", place === "tail", total)}
    </footer>
  );
}

export function Output({ job }: { job: Job }): VNode {
  const parent = useRef<HTMLDivElement>(null);
  const [screen, setScreen] = useState<Screen | null>(null);
  const [place, setPlace] = useState<Place>("tail");
  const [extent, setExtent] = useState<Extent>({ start: 0, end: 0, total: 0 });
  const [sought, setSought] = useState("");
  const [matches, setMatches] = useState(NO_MATCHES);
  const total = Math.max(extent.total, job.output_bytes);
  const latest = useRef({ total, sought });
  latest.current = { total, sought };

  useLayoutEffect(() => {
    const made = parent.current && new Screen(parent.current, setMatches);
    setScreen(made);
    return () => made?.dispose();
  }, []);

  useEffect(() => {
    if (!screen) return;
    const leaving = new AbortController();
    if (place === "tail") {
      void new TailFollower(latest.current.total, screen, setExtent).follow(job.id, leaving.signal);
    } else {
      showWindow(job.id, place, screen, leaving.signal).then(
        (shown) => {
          setExtent({ ...shown, total: latest.current.total });
          screen.findAnew(latest.current.sought);
        },
        (error: unknown) => {
          if (!leaving.signal.aborted) showFailure(error);
        },
      );
    }
    return () => leaving.abort();
  }, [screen, job.id, place]);

  const search = (text: string): void => {
    setSought(text);
    setMatches(NO_MATCHES);
    screen?.findAnew(text);
  };
  const searchEarlier = async (): Promise<void> => {
    const query = queryString({ text: sought, before: extent.start });
    const { offset } = await get<{ offset: number | null }>(
      `${jobPath(job.id)}/output/find${query}`,
    );
    if (offset === null) throw new Error(`there is no “${sought}” in the earlier output`);
    setPlace(Math.max(0, offset - WINDOW_BYTES / 2));
  };

  return (
    <section class="card output" aria-label="Output">
      <header>
        <SearchBox
          label="Search the output"
          value={sought}
          onInput={search}
          onEnter={(withShift) => screen?.find(sought, withShift ? "down" : "up")}
        />
        {sought && (
          <>
            <span class="faint" role="status">
              {matches.resultIndex >= 0 && `${matches.resultIndex + 1} of `}
              {matches.resultCount || "none here"}
            </span>
            <IconButton icon="up" label="Match above" onClick={() => screen?.find(sought, "up")} />
            <IconButton
              icon="down"
              label="Match below"
              onClick={() => screen?.find(sought, "down")}
            />
            {extent.start > 0 && <Action run={searchEarlier}>Search earlier</Action>}
          </>
        )}
        <span class="spacer" />
        {total > 0 && (
          <Action
            run={() => download(`job-${job.id}.log`, `${jobPath(job.id)}/output`)}
            icon="download"
            label="Download the output"
          >
            {size(total)}
          </Action>
        )}
      </header>
      <div class="screen">
        <div ref={parent} />
        {total === 0 && <Silence job={job} />}
      </div>
      {total > WINDOW_BYTES && (
        <Paging extent={{ ...extent, total }} place={place} onMove={setPlace} />
      )}
    </section>
  );
}
