import type { VNode } from "preact";
import { useMemo, useState } from "preact/hooks";
import { download, get, jobPath } from "../api/client";
import { answeringQuestions, logInToSite } from "../api/questions";
import { useQuery } from "../api/query";
import type { Job, ResultFile, ResultList } from "../api/types";
import { size, text } from "../format";
import { Action } from "../ui/action";
import { Banner, Empty, Loaded } from "../ui/notices";
import { SortableTable, type Column } from "../ui/table";

interface Row extends ResultFile {
  isFetched: boolean;
}

async function save(job: Job, { path }: ResultFile): Promise<void> {
  // A download cannot wait for a password, nor show why it failed.
  await logInToSite(job.site);
  const name = text(path).split("/").at(-1) ?? "";
  await download(name, `${jobPath(job.id)}/results/file`, { path });
}

function FileTable({ job, list }: { job: Job; list: ResultList }): VNode {
  const rows = useMemo(() => {
    const waiting = new Set(list.files.map((file) => text(file.path)));
    const fetched = list.fetched.filter((file) => !waiting.has(text(file.path)));
    return [
      ...list.files.map((file) => ({ ...file, isFetched: false })),
      ...fetched.map((file) => ({ ...file, isFetched: true })),
    ];
  }, [list]);
  const columns: Column<Row>[] = [
    {
      title: "File",
      class: "wide mono",
      key: (row) => text(row.path),
      cell: (row) => <bdi title={text(row.path)}>{text(row.path)}</bdi>,
    },
    { title: "Size", class: "number", key: (row) => row.size, cell: (row) => size(row.size) },
    {
      title: "",
      class: "number",
      cell: (row) =>
        row.isFetched ? (
          <span class="faint">already on your machine</span>
        ) : (
          <Action run={() => save(job, row)} icon="download" label={`Download ${text(row.path)}`} />
        ),
    },
  ];
  return rows.length > 0 ? (
    <SortableTable label="Files" rows={rows} columns={columns} />
  ) : (
    <section class="card">
      <Empty icon="file" title={job.ended_at ? "The job wrote no files" : "No files yet"}>
        <p>What the program writes in its folder shows here.</p>
      </Empty>
    </section>
  );
}

export function Files({ job }: { job: Job }): VNode {
  // Not live: listing a running job's folder is work for the site's file system.
  const [looks, setLooks] = useState(0);
  const query = useQuery<ResultList>(`${jobPath(job.id)}/results`, {
    version: `${job.state} ${looks}`,
    load: (target, signal) => answeringQuestions(() => get(target, signal)),
  });
  return (
    <Loaded query={query}>
      {(list) => (
        <>
          {list.has_more && (
            <Banner tone="calm">
              More than can be listed is at {job.site}, in <code>{text(list.folder ?? "")}</code>
            </Banner>
          )}
          <FileTable job={job} list={list} />
          {!job.ended_at && (
            <div class="actions">
              <button type="button" class="button" onClick={() => setLooks(looks + 1)}>
                Look again
              </button>
            </div>
          )}
        </>
      )}
    </Loaded>
  );
}
