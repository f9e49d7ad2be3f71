// Hands dropped files to the gateway, which runs `gpurun submit` on them.
import { hasCode, post, request } from "../api/client";
import { answeringQuestions } from "../api/questions";
import type { InputFile } from "../api/types";
import { size } from "../format";

/** The browser hashes a file only as a whole, in memory. */
const LARGEST_FILE = 512 * 1024 ** 2;

export interface Order {
  program: string;
  args: string[];
  options: string[];
}

export interface Receipt {
  job: string;
  messages: string;
}

/** As a shell does, with quotes and backslashes, but expanding nothing. */
export function splitWords(line: string): string[] {
  const piece = /'([^']*)'|"((?:[^"\\]|\\.)*)"|\\(.)|([^\s'"\\]+)/g;
  const word = new RegExp(`(?:${piece.source})+`, "g");
  if (line.replace(word, "").trim() !== "") throw new Error(`a quote is not closed in: ${line}`);
  const unquoted = (_: string, single?: string, double?: string, ...plain: unknown[]): string =>
    single ?? double?.replace(/\\(["\\])/g, "$1") ?? String(plain[0] ?? plain[1]);
  return Array.from(line.matchAll(word), ([found]) => found.replace(piece, unquoted));
}

/** The likeliest program among the files. */
export function guessProgram(files: File[]): string {
  const likely = [/\.cu$/, /^[^.]+$|\.out$/, /\.(sh|py)$/, /./];
  const names = files.map((file) => file.name);
  return likely.flatMap((pattern) => names.filter((name) => pattern.test(name)))[0] ?? "";
}

async function describe(file: File): Promise<InputFile> {
  if (file.size > LARGEST_FILE) {
    throw new Error(`${file.name} is over ${size(LARGEST_FILE)}; send it with 'gpurun submit'`);
  }
  const content = await file.arrayBuffer().catch(() => {
    throw new Error(`${file.name} is a folder, or has changed since; drop the files themselves`);
  });
  const hash = new Uint8Array(await crypto.subtle.digest("SHA-256", content));
  const sha256 = Array.from(hash, (byte) => byte.toString(16).padStart(2, "0")).join("");
  return { path: file.name, sha256, size: file.size };
}

export async function submitDrop(
  files: File[],
  order: Order,
  onStep: (step: string) => void,
): Promise<Receipt> {
  const inputs: InputFile[] = [];
  const byHash = new Map<string, File>();
  for (const file of files) {
    onStep(`Reading ${file.name}`);
    const input = await describe(file);
    inputs.push(input);
    byHash.set(input.sha256, file);
  }
  const submit = (): Promise<Receipt> => {
    onStep(order.program.endsWith(".cu") ? "Compiling and submitting" : "Checking and submitting");
    return answeringQuestions(() => post("/v1/drops", { ...order, files: inputs }));
  };
  try {
    return await submit();
  } catch (error) {
    if (!hasCode(error, "missing_blobs")) throw error;
    for (const hash of new Set(error.reply.missing_blobs)) {
      onStep(`Uploading ${byHash.get(hash)?.name ?? ""}`);
      await request(`/v1/blobs/${hash}`, { method: "PUT", body: byHash.get(hash) });
    }
    return submit();
  }
}
