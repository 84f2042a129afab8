import { SwitchboardError } from "../../core/contract/errors/index.ts";
import type { Context } from "../context.ts";

const atOnce = 16;
/** A send that takes this long loses its place, as the runtime may have ended its request. */
const stalledMs = 10_000;

interface Queue {
  /** Each send under way, by its `start`, with when it began. */
  running: Map<() => void, number>;
  waiting: Set<() => void>;
}

const queues = new Map<string, Queue>();

function advance({ running, waiting }: Queue): void {
  for (const [start, since] of running) if (Date.now() - since >= stalledMs) running.delete(start);
  for (const start of waiting) {
    if (running.size >= atOnce) return;
    waiting.delete(start);
    running.set(start, Date.now());
    start();
  }
}

/**
 * Bounds the sends that this isolate has under way for a workspace. Without it, a burst queues at the objects
 * for longer than a snapshot lives, and is refused and retried without end. Here it queues before taking one.
 *
 * A request waits only on a promise of its own, and leaves the queue before it ends: the runtime drops what
 * is resolved for a request that has gone.
 */
export async function inTurn<Value>(
  context: Pick<Context, "workspace" | "signal" | "waitUntil">,
  work: () => Promise<Value>,
): Promise<Value> {
  const { workspace, signal } = context;
  const queue: Queue = queues.get(workspace) ?? { running: new Map(), waiting: new Set() };
  queues.set(workspace, queue);
  const { promise: turn, resolve: start, reject } = Promise.withResolvers<void>();
  const giveUp = (): void => reject(new SwitchboardError("call_cancelled"));
  // The timer also tells the runtime that this request, which waits for another, has not hung.
  const timer = setInterval(() => advance(queue), stalledMs);
  signal.addEventListener("abort", giveUp);
  queue.waiting.add(start);
  advance(queue);

  const done = turn.then(work).finally(() => {
    clearInterval(timer);
    signal.removeEventListener("abort", giveUp);
    queue.waiting.delete(start);
    queue.running.delete(start);
    advance(queue);
    if (queue.running.size === 0 && queues.get(workspace) === queue) queues.delete(workspace);
  });
  // Frees its place even if the caller goes away.
  context.waitUntil(done.catch(() => {}));
  return done;
}
