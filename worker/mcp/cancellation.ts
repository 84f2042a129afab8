import type { RequestId } from "@modelcontextprotocol/server";
import type { Context } from "../context.ts";

/**
 * Before 2026-07-28 a client cancels by naming a request's id in a request of its own. The session id that it is
 * given is stored nowhere: it only keeps apart the request ids of clients that share a token.
 */
export const sessionHeader = "mcp-session-id";

const running = new Map<string, () => void>();

function keyOf({ workspace, principal, request }: Context, id: unknown): string {
  return JSON.stringify([workspace, principal.id, request.headers.get(sessionHeader), id]);
}

/** Runs `work` with a signal that also aborts when the client names `id` in a cancellation. */
export async function cancellable<Value>(
  context: Context,
  id: RequestId,
  work: (context: Context) => Promise<Value>,
): Promise<Value> {
  const key = keyOf(context, id);
  const controller = new AbortController();
  const abort = (): void => controller.abort();
  // A request may not touch another's AbortController, but it may resolve another's promise.
  const { promise: cancelled, resolve: cancel } = Promise.withResolvers<void>();
  void cancelled.then(abort);
  context.signal.addEventListener("abort", abort);
  running.set(key, cancel);
  try {
    return await work({ ...context, signal: controller.signal });
  } finally {
    if (running.get(key) === cancel) running.delete(key);
  }
}

export async function cancelRequest(context: Context, id: unknown): Promise<void> {
  running.get(keyOf(context, id))?.();
}
