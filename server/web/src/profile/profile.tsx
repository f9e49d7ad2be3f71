import type { VNode } from "preact";
import { download, jobPath } from "../api/client";
import type { ProfileRow } from "../api/profile_types";
import type { Job } from "../api/types";
import { count, nanoseconds } from "../format";
import { Action } from "../ui/action";
import { Loaded, Meter } from "../ui/notices";
import type { Column } from "../ui/table";
import { nameColumn, Notes, SectionTables, useProfile } from "./sections";

type TimeMember = "total_ns" | "avg_ns" | "min_ns" | "max_ns";

function timeColumn(title: string, member: TimeMember, look = ""): Column<ProfileRow> {
  return {
    title,
    class: `number ${look}`,
    key: (row) => row[member],
    cell: (row) => nanoseconds(row[member]),
  };
}

const COLUMNS: Column<ProfileRow>[] = [
  nameColumn(),
  {
    title: "Share",
    class: "number",
    key: (row) => row.share_ppm,
    cell: (row) => (
      <span class="share">
        <Meter share={row.share_ppm / 1e6} label="Share of the time" />
        <span>{(row.share_ppm / 1e4).toFixed(1)}%</span>
      </span>
    ),
  },
  timeColumn("Time", "total_ns"),
  {
    title: "Calls",
    class: "number minor",
    key: (row) => row.calls,
    cell: (row) => count(row.calls),
  },
  timeColumn("Avg", "avg_ns", "minor"),
  timeColumn("Min", "min_ns", "minor faint"),
  timeColumn("Max", "max_ns", "minor faint"),
];

const DOWNLOADS = [
  { title: "Summary as CSV", name: "profile.csv", path: "profile", format: "csv" },
  { title: "Every launch as CSV", name: "gpu-trace.csv", path: "profile/gpu-trace", format: "csv" },
  { title: "Trace for Perfetto", name: "trace.json", path: "profile/trace", format: null },
];

export function Profile({ job }: { job: Job }): VNode {
  return (
    <Loaded query={useProfile(job, 1500)}>
      {(profile) => (
        <>
          <Notes notes={profile.notes} />
          <SectionTables sections={profile} columns={COLUMNS} />
          <div class="actions">
            {DOWNLOADS.map(({ title, name, path, format }) => (
              <Action
                icon="download"
                run={() =>
                  download(`job-${job.id}-${name}`, `${jobPath(job.id)}/${path}`, { format })
                }
              >
                {title}
              </Action>
            ))}
          </div>
        </>
      )}
    </Loaded>
  );
}
