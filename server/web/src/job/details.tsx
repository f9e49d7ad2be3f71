import type { VNode } from "preact";
import type { JobDetail } from "../api/types";
import { commandLine, duration, gpus, moment, plural, size, text } from "../format";

type Fact = [title: string, value: string | number | null | false];

function Facts({ title, facts }: { title: string; facts: Fact[] }): VNode {
  return (
    <section class="card padded">
      <h2>{title}</h2>
      <dl class="facts">
        {facts
          .filter(([, value]) => value)
          .map(([name, value]) => (
            <div>
              <dt>{name}</dt>
              <dd>{value}</dd>
            </div>
          ))}
      </dl>
    </section>
  );
}

function requested({ spec, resources, created_at }: JobDetail): Fact[] {
  const bytes = spec.files.reduce((sum, file) => sum + file.size, 0);
  return [
    ["Command", commandLine([spec.program, ...spec.args])],
    ["Submitted", moment(created_at)],
    ["Files", spec.files.length > 0 && `${plural(spec.files.length, "file")}, ${size(bytes)}`],
    ["GPUs", gpus(resources)],
    ["CPUs", resources.cpus],
    ["Memory", resources.mem && size(resources.mem)],
    ["Time limit", resources.time && duration(resources.time)],
    ["Partition", resources.partition],
    ["Account", resources.account],
  ];
}

function granted(job: JobDetail): Fact[] {
  return [
    ["Site", job.site],
    ["Scheduler job", job.scheduler_id],
    ["Hold", job.hold],
    ["Node", job.node],
    ["GPU", job.gpu_model],
    ["Visible GPUs", job.visible_gpus],
    ["Modules", job.modules.join(", ")],
    ["CUDA toolkit", job.toolkit],
    ["Libraries sent", job.shipped.map(text).join(", ")],
    ["Folder", job.folder && text(job.folder)],
  ];
}

export function Details({ job }: { job: JobDetail }): VNode {
  const { command, script } = job.submission;
  return (
    <>
      <div class="tiles">
        <Facts title="Asked for" facts={requested(job)} />
        <Facts title="Ran with" facts={granted(job)} />
      </div>
      <section class="card padded">
        <h2>Scheduler script</h2>
        {command.length > 0 && <pre class="listing">{commandLine(command)}</pre>}
        {text(script) ? (
          <pre class="listing">{text(script)}</pre>
        ) : (
          <p class="faint">None: the job went to a hold that the scheduler had already granted.</p>
        )}
      </section>
    </>
  );
}
