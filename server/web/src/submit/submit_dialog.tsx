import type { VNode } from "preact";
import { useState } from "preact/hooks";
import { useQuery } from "../api/query";
import type { Site } from "../api/types";
import { commandLine, size } from "../format";
import { lastReceipt } from "../job/receipt";
import { link } from "../route";
import { IconButton, showFailure } from "../ui/action";
import { Dialog } from "../ui/dialog";
import { Icon } from "../ui/icon";
import { Banner, Command } from "../ui/notices";
import { guessProgram, splitWords, submitDrop, type Order } from "./drop";

interface SubmitDialogProps {
  files: File[];
  onAdd: (files: File[]) => void;
  onRemove: (file: File) => void;
  onClose: () => void;
}

/** A field whose name starts with "--" is that option of `gpurun submit`. */
function orderFrom(form: HTMLFormElement): Order {
  const fields = Object.fromEntries(new FormData(form)) as Record<string, string | undefined>;
  const named = Object.entries(fields).flatMap(([name, value]) =>
    name.startsWith("--") && value?.trim() ? `${name}=${value.trim()}` : [],
  );
  return {
    program: fields.program ?? "",
    args: splitWords(fields.args ?? ""),
    options: [
      ...named,
      ...splitWords(fields.options ?? ""),
      ...(fields.profile ? ["--profile"] : []),
    ],
  };
}

function FileList({ files, onAdd, onRemove }: Omit<SubmitDialogProps, "onClose">): VNode {
  const [picked, setPicked] = useState("");
  const program = files.some((file) => file.name === picked) ? picked : guessProgram(files);
  return (
    <div class="file-list">
      {files.map((file) => (
        <div key={file.name}>
          <label title="The program to run">
            <input
              type="radio"
              name="program"
              value={file.name}
              checked={file.name === program}
              onChange={() => setPicked(file.name)}
            />
            <bdi>{file.name}</bdi>
            {file.name === program && <span class="pill busy">program</span>}
          </label>
          <span class="faint">{size(file.size)}</span>
          <IconButton icon="close" label={`Remove ${file.name}`} onClick={() => onRemove(file)} />
        </div>
      ))}
      <label class="chooser">
        <Icon name="plus" />
        {files.length > 0 ? "Add headers or data" : "Choose or drop a program or a .cu file"}
        <input
          class="unseen"
          type="file"
          multiple
          autofocus={files.length === 0}
          onChange={({ currentTarget: input }) => {
            onAdd([...(input.files ?? [])]);
            input.value = "";
          }}
        />
      </label>
    </div>
  );
}

function PlaceFields(): VNode {
  const sites = useQuery<{ sites: Site[] }>("/v1/sites").data?.sites ?? [];
  const [name, setName] = useState("");
  const byDefault = sites.find((site) => site.is_default);
  const site = sites.find((candidate) => candidate.name === name) ?? byDefault;
  const types = new Set(site?.kinds.flatMap((kind) => kind.gpu_type ?? []));
  return (
    <div class="fields">
      <label class="field">
        Site
        <select name="--site" value={name} onChange={(event) => setName(event.currentTarget.value)}>
          <option value="">{byDefault?.name ?? "default"}</option>
          {sites
            .filter((other) => other !== byDefault)
            .map((other) => (
              <option value={other.name}>{other.name}</option>
            ))}
        </select>
      </label>
      <label class="field">
        GPUs
        <input name="--gpus" type="number" min={0} placeholder="1" />
      </label>
      <label class="field">
        GPU type
        <select name="--gpu-type" key={site?.name}>
          <option value="">any</option>
          {[...types].map((type) => (
            <option value={type}>{type}</option>
          ))}
        </select>
      </label>
      <label class="field">
        Time limit
        <input name="--time" placeholder="30m" />
      </label>
    </div>
  );
}

export function SubmitDialog({ onClose, ...list }: SubmitDialogProps): VNode {
  const isForGroup = useQuery<{ user: string | null }>("/v1/gateway").data?.user;
  const [step, setStep] = useState<string | null>(null);
  const [refusal, setRefusal] = useState<string | null>(null);
  const submit = async (form: HTMLFormElement): Promise<void> => {
    setRefusal(null);
    // The user may close the dialog while this waits, and even open the next.
    try {
      const receipt = await submitDrop(list.files, orderFrom(form), setStep);
      lastReceipt.set(receipt);
      if (form.isConnected) onClose();
      location.hash = link(`jobs/${receipt.job}`);
    } catch (error) {
      if (form.isConnected) setRefusal((error as Error).message);
      else showFailure(error);
    }
    setStep(null);
  };
  if (isForGroup) {
    return (
      <Dialog title="Submit from your terminal" onClose={onClose}>
        <p>A group's gateway neither inspects nor compiles programs; your own machine does.</p>
        <Command>
          {commandLine(["gpurun", "submit", guessProgram(list.files) || "./a.out"])}
        </Command>
      </Dialog>
    );
  }
  return (
    <Dialog title="Submit a job" onClose={onClose}>
      <form
        spellcheck={false}
        onSubmit={(event) => {
          event.preventDefault();
          if (step === null) void submit(event.currentTarget);
        }}
      >
        <FileList {...list} />
        <label class="field">
          Arguments
          <input name="args" class="mono" autofocus />
        </label>
        <PlaceFields />
        <label class="field">
          More options
          <input name="options" class="mono" placeholder="--mem 16G --hold 10m --nvcc-arg=-O3" />
        </label>
        {refusal !== null && (
          <Banner tone="bad">
            <strong>The job was refused.</strong>
            <pre>{refusal}</pre>
          </Banner>
        )}
        <footer>
          <label class="check">
            <input type="checkbox" name="profile" /> Profile it
          </label>
          <span class="faint" role="status">
            {step}
          </span>
          <button class="button primary" disabled={list.files.length === 0} aria-busy={!!step}>
            {step && <Icon name="spinner" />}
            Run
          </button>
        </footer>
      </form>
    </Dialog>
  );
}
