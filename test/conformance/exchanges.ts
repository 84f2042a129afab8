import type { Passage } from "./shim.ts";

/** A request of the suite's, and what the gateway said to it. */
export interface Exchange {
  method: string;
  tool?: string;
  /** `ok`, a failure's `code` or a JSON-RPC error's number. Undefined if no answer came. */
  outcome: string | undefined;
  /** Of a failure, the part that every client shows to a model. */
  words?: string;
}

/** Nothing for a notification, or for a request without a body. */
export function exchangesIn({ request, reply }: Passage): Exchange[] {
  const { id, method, params } = request.startsWith("{") ? JSON.parse(request) : {};
  if (id === undefined || !method) return [];
  const messages = reply.match(/(?<=^|^data: )\{.*/gm) ?? [];
  const { result, error } = messages.map((it) => JSON.parse(it)).find((it) => it.result || it.error) ?? {};
  const asked = { method, tool: method === "tools/call" ? params?.name : undefined };
  if (error) return [{ ...asked, outcome: error.data?.code ?? String(error.code), words: error.message }];
  if (result?.structuredContent?.ok === false)
    return [{ ...asked, outcome: result.structuredContent.code, words: result.content[0]?.text }];
  return [{ ...asked, outcome: result && "ok" }];
}
