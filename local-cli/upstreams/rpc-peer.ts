import type { Readable, Writable } from "node:stream";
import { limits } from "../../core/contract/limits.ts";
import { answerTo } from "../../core/gateway/input-requests.ts";
import { isJsonObject } from "../../core/parse-json.ts";

export type Message = Record<string, unknown>;

interface Listeners {
  /** Hears the other side's notifications, and its requests once they have been answered. */
  onMessage(method: string, params: Message): void;
  onOversize(): void;
}

const newline = 0x0a;

/** JSON-RPC with one message a line. Lines that are not messages, such as a banner, are skipped. */
export class RpcPeer {
  readonly #output: Writable;
  readonly #listeners: Listeners;
  readonly #waiting = new Map<unknown, { resolve(reply: Message): void; reject(error: unknown): void }>();
  #lastId = 0;
  #closedBy: Error | undefined;

  constructor(input: Readable, output: Writable, listeners: Listeners) {
    this.#output = output;
    this.#listeners = listeners;
    let parts: Buffer[] = [];
    let size = 0;
    input.on("data", (chunk: Buffer) => {
      let from = 0;
      for (let end = chunk.indexOf(newline); end >= 0; end = chunk.indexOf(newline, from)) {
        this.#receive(Buffer.concat([...parts, chunk.subarray(from, end)]).toString());
        [parts, size, from] = [[], 0, end + 1];
      }
      parts.push(chunk.subarray(from));
      size += chunk.length - from;
      if (size <= limits.upstream_reply_bytes) return;
      input.destroy();
      listeners.onOversize();
    });
  }

  /** Resolves with the whole reply, be it a result or an error. An abort is passed on as a cancellation. */
  async request(method: string, params: Message, signal?: AbortSignal): Promise<Message> {
    signal?.throwIfAborted();
    if (this.#closedBy) throw this.#closedBy;
    const id = ++this.#lastId;
    const cancel = (): void => {
      this.#waiting.get(id)?.reject(signal?.reason);
      this.notify("notifications/cancelled", { requestId: id });
    };
    signal?.addEventListener("abort", cancel);
    try {
      return await new Promise((resolve, reject) => {
        this.#waiting.set(id, { resolve, reject });
        this.#send({ id, method, params });
      });
    } finally {
      this.#waiting.delete(id);
      signal?.removeEventListener("abort", cancel);
    }
  }

  notify(method: string, params?: Message): void {
    this.#send({ method, params });
  }

  /** Fails every request, now and later, with the first reason given. */
  close(reason: Error): void {
    this.#closedBy ??= reason;
    for (const waiting of this.#waiting.values()) waiting.reject(this.#closedBy);
  }

  #send(message: Message): void {
    this.#output.write(`${JSON.stringify({ jsonrpc: "2.0", ...message })}\n`);
  }

  #receive(line: string): void {
    let message: unknown;
    try {
      message = JSON.parse(line);
    } catch {
      return;
    }
    if (!isJsonObject(message) || message.jsonrpc !== "2.0") return;
    const { id, method, params } = message;
    if (typeof method !== "string") return this.#waiting.get(id)?.resolve(message);
    if (typeof id === "string" || typeof id === "number") this.#send({ id, ...answerTo(method) });
    this.#listeners.onMessage(method, isJsonObject(params) ? params : {});
  }
}
