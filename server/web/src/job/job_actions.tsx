import type { VNode } from "preact";
import { useState } from "preact/hooks";
import { hasCode, jobPath, post } from "../api/client";
import { answeringQuestions } from "../api/questions";
import type { Job, JobDetail } from "../api/types";
import { link } from "../route";
import { Action } from "../ui/action";

/** As `gpurun rerun --detach` does. */
async function rerun({ spec, site }: JobDetail): Promise<void> {
  const manner = {
    attachment: "detached",
    terminal: {},
    hold: null,
    debug: null,
    fresh: false,
    now: false,
  };
  try {
    const job = await answeringQuestions(() => post<Job>("/v1/jobs", { ...spec, ...manner, site }));
    location.hash = link(`jobs/${job.id}`);
  } catch (error) {
    throw hasCode(error, "missing_blobs")
      ? new Error("the gateway no longer has this job's files; submit the program anew")
      : error;
  }
}

export function JobActions({ job }: { job: JobDetail }): VNode {
  const [isCancelled, setIsCancelled] = useState(false);
  const cancel = async (): Promise<void> => {
    await post(`${jobPath(job.id)}/cancel`, { force: isCancelled });
    setIsCancelled(true);
  };
  return (
    <div class="actions">
      {!job.ended_at && (
        <Action run={cancel} icon="stop" confirm={isCancelled ? "Kill it?" : "Cancel it?"}>
          {isCancelled ? "Kill" : "Cancel"}
        </Action>
      )}
      {!job.spec.hold?.placeholder && (
        <Action run={() => rerun(job)} icon="rerun">
          Rerun
        </Action>
      )}
    </div>
  );
}
