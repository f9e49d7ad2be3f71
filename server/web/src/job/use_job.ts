import { useEffect, useState } from "preact/hooks";
import { jobPath, openSocket, pause } from "../api/client";
import { useQuery, type Query } from "../api/query";
import type { Job, JobDetail, JobUpdate } from "../api/types";

/** Past all output, so the stream has only the job's changes to tell. */
const NO_OUTPUT = Number.MAX_SAFE_INTEGER;
const RETRY_MS = 2000;

/** The details may list thousands of files, so they load again only when the state changes. */
export function useJob(id: string): Query<JobDetail> {
  const [status, setStatus] = useState<Job | null>(null);
  const detail = useQuery<JobDetail>(jobPath(id), { version: status?.state });
  const activeId = detail.data?.ended_at === null ? detail.data.id : null;

  useEffect(() => {
    if (activeId === null) return;
    const leaving = new AbortController();
    const listener = { onMessage: ({ job }: JobUpdate) => setStatus(job) };
    const follow = async (): Promise<void> => {
      while (!leaving.signal.aborted) {
        await openSocket(
          `${jobPath(activeId)}/stream`,
          { offset: NO_OUTPUT },
          listener,
          leaving.signal,
        )
          .then((socket) => socket.closed)
          .catch(() => undefined); // The page as a whole says that the gateway is gone.
        await pause(RETRY_MS);
      }
    };
    void follow();
    return () => leaving.abort();
  }, [activeId]);

  return detail.data && activeId !== null ? { data: { ...detail.data, ...status } } : detail;
}
