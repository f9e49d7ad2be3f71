// What changed for each kernel and call between two profiles.
import type { VNode } from "preact";
import { jobPath, queryString } from "../api/client";
import type { ProfileChange, Sections } from "../api/profile_types";
import { useQuery } from "../api/query";
import type { Job } from "../api/types";
import { count, nanoseconds } from "../format";
import { Loaded } from "../ui/notices";
import type { Column } from "../ui/table";
import { nameColumn, Notes, SectionTables } from "./sections";

/** Two runs of one program differ by about this much. */
const NOISE = 0.02;

/** `ratio` is the change, as a part of what it was. */
export function Change({ ratio }: { ratio: number }): VNode {
  const tone = Math.abs(ratio) < NOISE ? "calm" : ratio < 0 ? "good" : "bad";
  const sign = ratio < 0 ? "−" : "+";
  return <span class={`pill ${tone}`}>{`${sign}${Math.abs(100 * ratio).toFixed(1)}%`}</span>;
}

function totalColumn(title: string, side: "before" | "after", look = ""): Column<ProfileChange> {
  return {
    title,
    class: `number ${look}`,
    key: (change) => change[side]?.total_ns ?? -1,
    cell: ({ [side]: row }) => (row ? nanoseconds(row.total_ns) : "–"),
  };
}

function calls({ before, after }: ProfileChange): string {
  const [earlier, later] = [count(before?.calls ?? 0), count(after?.calls ?? 0)];
  return earlier === later ? later : `${earlier} → ${later}`;
}

export function ProfileChanges({ job, other }: { job: Job; other: Job }): VNode {
  const query = useQuery<Sections<ProfileChange>>(
    `${jobPath(job.id)}/profile/diff${queryString({ other: other.id })}`,
    { every: !job.ended_at && 1500 },
  );
  const columns: Column<ProfileChange>[] = [
    nameColumn(),
    { title: "Calls", class: "number minor", key: ({ after }) => after?.calls ?? 0, cell: calls },
    totalColumn(`Job ${other.id}`, "before", "minor faint"),
    totalColumn(`Job ${job.id}`, "after"),
    {
      title: "Change",
      class: "number",
      key: ({ change_ppm, after }) => change_ppm ?? (after ? Infinity : -Infinity),
      cell: ({ change_ppm, before, after }) =>
        change_ppm === null ? (
          <span class="pill calm">{before ? (after ? "–" : "gone") : "new"}</span>
        ) : (
          <Change ratio={change_ppm / 1e6} />
        ),
    },
  ];
  return (
    <Loaded query={query}>
      {(diff) => (
        <>
          <Notes notes={diff.notes} />
          <SectionTables sections={diff} columns={columns} />
        </>
      )}
    </Loaded>
  );
}
