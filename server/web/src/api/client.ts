// Requests, WebSockets and downloads. server/api/browser_passes.hpp explains sessions and tickets.
import { rawBytes } from "../format";
import type { Bytes, ErrorReply } from "./types";

const SESSION_KEY = "session";

export class ApiError extends Error {
  constructor(readonly reply: ErrorReply) {
    super(reply.message);
  }
}

export function hasCode(error: unknown, code: string): error is ApiError {
  return error instanceof ApiError && error.reply.error === code;
}

export type Parameters = Record<string, Bytes | number | null | undefined>;

function encode(value: Bytes | number): string {
  return typeof value === "object"
    ? Array.from(rawBytes(value), (byte) => `%${byte.toString(16).padStart(2, "0")}`).join("")
    : encodeURIComponent(value);
}

/** With the parameters that are set. */
export function queryString(parameters: Parameters): string {
  const pairs = Object.entries(parameters).flatMap(([name, value]) =>
    value === null || value === undefined || value === "" ? [] : `${name}=${encode(value)}`,
  );
  return pairs.length > 0 ? `?${pairs.join("&")}` : "";
}

export function jobPath(id: string): string {
  return `/v1/jobs/${encodeURIComponent(id)}`;
}

export async function request(target: string, options: RequestInit = {}): Promise<Response> {
  const headers = new Headers(options.headers);
  headers.set("Authorization", `Bearer ${localStorage.getItem(SESSION_KEY) ?? ""}`);
  const response = await fetch(target, { ...options, headers }).catch(() => {
    throw new ApiError({ error: "gone", message: "the gateway does not answer" });
  });
  if (!response.ok) throw new ApiError((await response.json()) as ErrorReply);
  return response;
}

export async function get<T>(target: string, signal?: AbortSignal): Promise<T> {
  return (await (await request(target, { signal })).json()) as T;
}

export async function post<T>(target: string, body: object = {}): Promise<T> {
  return (await (
    await request(target, { method: "POST", body: JSON.stringify(body) })
  ).json()) as T;
}

export async function logIn(ticket: string): Promise<void> {
  const session = await post<{ secret: string }>(`/v1/sessions${queryString({ ticket })}`);
  localStorage.setItem(SESSION_KEY, session.secret);
}

async function withTicket(path: string, parameters: Parameters): Promise<string> {
  const ticket = await post<{ secret: string }>("/v1/tickets", { path });
  return path + queryString({ ...parameters, ticket: ticket.secret });
}

export async function download(name: string, path: string, query: Parameters = {}): Promise<void> {
  const href = await withTicket(path, query);
  Object.assign(document.createElement("a"), { href, download: name }).click();
}

export interface Socket {
  send(message: object): void;
  close(): void;
  closed: Promise<void>;
}

export interface Listener<T> {
  onMessage(message: T, socket: Socket): void;
  onBytes?(bytes: Uint8Array, socket: Socket): void;
}

/** Resolves once it is open. After `close()`, the listener hears no more. */
export async function openSocket<T>(
  path: string,
  parameters: Parameters,
  listener: Listener<T>,
  signal?: AbortSignal,
): Promise<Socket> {
  const target = await withTicket(path, parameters);
  signal?.throwIfAborted();
  const wire = new WebSocket(location.origin.replace(/^http/, "ws") + target);
  wire.binaryType = "arraybuffer";
  const socket: Socket = {
    send: (message) => wire.send(JSON.stringify(message)),
    close: () => wire.close(),
    closed: new Promise((resolve) => wire.addEventListener("close", () => resolve())),
  };
  const close = (): void => socket.close();
  signal?.addEventListener("abort", close);
  void socket.closed.then(() => signal?.removeEventListener("abort", close));
  wire.onmessage = ({ data }: MessageEvent<string | ArrayBuffer>) => {
    if (typeof data === "string") listener.onMessage(JSON.parse(data) as T, socket);
    else listener.onBytes?.(new Uint8Array(data), socket);
  };
  return new Promise((resolve, reject) => {
    wire.onopen = () => resolve(socket);
    wire.onerror = () =>
      reject(new ApiError({ error: "gone", message: "the gateway took no WebSocket" }));
  });
}

export function pause(milliseconds: number): Promise<void> {
  return new Promise((resolve) => setTimeout(resolve, milliseconds));
}
