// The whole page takes files.
import type { VNode } from "preact";
import { useEffect, useState } from "preact/hooks";
import { Store, useStore } from "../store";
import { Empty } from "../ui/notices";
import { SubmitDialog } from "./submit_dialog";

/** Null while the dialog is closed. */
const chosenFiles = new Store<File[] | null>(null);

export function startSubmission(): void {
  chosenFiles.set([]);
}

/** A file takes the place of an earlier one of its name. */
function addFiles(files: File[]): void {
  const all = [...(chosenFiles.value ?? []), ...files];
  chosenFiles.set([...new Map(all.map((file) => [file.name, file])).values()]);
}

export function DropTarget(): VNode {
  const files = useStore(chosenFiles);
  const [isOver, setIsOver] = useState(false);
  useEffect(() => {
    const leaving = new AbortController();
    const onDrag = (event: DragEvent): void => {
      if (!event.dataTransfer?.types.includes("Files")) return;
      event.preventDefault();
      setIsOver(event.type === "dragover" || (event.type === "dragleave" && !!event.relatedTarget));
      if (event.type === "drop") addFiles([...event.dataTransfer.files]);
    };
    for (const type of ["dragover", "dragleave", "drop"] as const) {
      addEventListener(type, onDrag, { signal: leaving.signal });
    }
    return () => leaving.abort();
  }, []);
  return (
    <>
      {isOver && (
        <div class="drop-hint">
          <Empty icon="upload" title="Drop to submit">
            <p>A Linux program, a script or a .cu file, with the files that it needs.</p>
          </Empty>
        </div>
      )}
      {files && (
        <SubmitDialog
          files={files}
          onAdd={addFiles}
          onRemove={(file) => chosenFiles.set(files.filter((other) => other !== file))}
          onClose={() => chosenFiles.set(null)}
        />
      )}
    </>
  );
}
