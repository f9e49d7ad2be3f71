// What the profile, the timeline and the comparison share.
import type { VNode } from "preact";
import { jobPath } from "../api/client";
import type { ProfileSummary, Sections } from "../api/profile_types";
import { useQuery, type Query } from "../api/query";
import type { Job } from "../api/types";
import { Banner } from "../ui/notices";
import { SortableTable, type Column } from "../ui/table";

const SECTIONS = [
  ["gpu", "GPU activities"],
  ["api", "API calls"],
  ["ranges", "NVTX ranges"],
] as const;

export function useProfile(job: Job, every: number): Query<ProfileSummary> {
  return useQuery(`${jobPath(job.id)}/profile`, { every: !job.ended_at && every });
}

export function Notes({ notes }: { notes: string[] }): VNode {
  return (
    <>
      {notes.map((note) => (
        <Banner tone="wait">
          <p class="sentence">{note}</p>
        </Banner>
      ))}
    </>
  );
}

/** A demangled name may run to thousands of letters, so it opens only when asked to. */
export function nameColumn<Row extends { name: string }>(): Column<Row> {
  return {
    title: "Name",
    class: "wide mono",
    key: (row) => row.name,
    cell: (row) => (
      <details class="long-name">
        <summary>{row.name}</summary>
      </details>
    ),
  };
}

interface SectionTablesProps<Row> {
  sections: Sections<Row>;
  columns: Column<Row>[];
}

export function SectionTables<Row>({ sections, columns }: SectionTablesProps<Row>): VNode {
  return (
    <>
      {SECTIONS.filter(([member]) => sections[member].length > 0).map(([member, title]) => (
        <section key={member}>
          <h2 class="caption">{title}</h2>
          <SortableTable label={title} rows={sections[member]} columns={columns} />
        </section>
      ))}
    </>
  );
}
