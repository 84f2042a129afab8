import type { RequestId } from "@modelcontextprotocol/server";
import { unwrap } from "../../core/contract/errors/index.ts";
import { sha256Hex } from "../../core/digest.ts";
import { logError } from "../../durable-objects/kernel/log-error.ts";
import type { Context } from "../context.ts";
import { treeOf } from "../mandates/lookup.ts";
import { waitFor } from "../objects/sockets.ts";

/**
 * Before 2026-07-28 a client cancels by naming a request's id in a request of its own. The session id that it is
 * given is stored nowhere: it only keeps apart the request ids of clients that share a token.
 */
export const sessionHeader = "mcp-session-id";

/** Most calls end sooner, and so cost the tree nothing. */
const watchAfterMs = 250;
/** A cancellation may overtake its request. */
const overtakeMs = 1000;
const longestWatchMs = 7 * 24 * 3_600_000;

/** Only a mandate token has a tree to meet in. Other credentials' requests are found in their own isolate. */
const running = new Map<string, () => void>();

function keyOf({ workspace, principal, request }: Context, id: unknown): string {
  return sha256Hex(JSON.stringify([workspace, principal.id, request.headers.get(sessionHeader), id]));
}

export async function cancelRequest(context: Context, id: unknown): Promise<void> {
  const { principal, actor } = context;
  if (principal.kind === "mandate")
    unwrap(await treeOf(context, principal.id).cancelRequest(actor, keyOf(context, id)));
  else running.get(keyOf(context, id))?.();
}

/** Runs `work` with a signal that also aborts when the client names `id` in a cancellation. */
export async function cancellable<Value>(
  context: Context,
  id: RequestId,
  work: (context: Context) => Promise<Value>,
): Promise<Value> {
  const controller = new AbortController();
  const abort = (): void => controller.abort();
  context.signal.addEventListener("abort", abort);
  const stopWatching = (context.principal.kind === "mandate" ? watchTree : watchIsolate)(context, id, abort);
  try {
    return await work({ ...context, signal: controller.signal });
  } finally {
    stopWatching();
  }
}

function watchIsolate(context: Context, id: RequestId, abort: () => void): () => void {
  const key = keyOf(context, id);
  // A request may not touch another's AbortController, but it may resolve another's promise.
  const { promise: cancelled, resolve: cancel } = Promise.withResolvers<void>();
  void cancelled.then(abort);
  running.set(key, cancel);
  return () => void running.delete(key);
}

function watchTree(context: Context, id: RequestId, abort: () => void): () => void {
  const since = Date.now() - overtakeMs;
  let over: AbortController | undefined;
  const timer = setTimeout(() => {
    over = new AbortController();
    const key = keyOf(context, id);
    const host = treeOf(context, context.principal.id);
    const check = async () => (await host.takeCancellation(key, since)) || undefined;
    waitFor({ host, tags: [key], timeoutMs: longestWatchMs, signal: over.signal, check }).then(
      (cancelled) => cancelled && abort(),
      (error: unknown) => logError("watching for a cancellation", error),
    );
  }, watchAfterMs);
  return () => {
    clearTimeout(timer);
    over?.abort();
  };
}
