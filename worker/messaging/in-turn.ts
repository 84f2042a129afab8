import { within } from "../../durable-objects/kernel/deadline.ts";
import type { Context } from "../context.ts";

const laneCount = 16;
/** A lane that stands still this long is passed, as the runtime may have ended the request at its head. */
const stalledMs = 10_000;

interface Queue {
  taken: number;
  inside: number;
  lanes: { last?: Promise<void>; movedAt: number }[];
}

const queues = new Map<string, Queue>();

/**
 * Bounds the sends that this isolate has under way for a workspace. Without it, a burst queues at the objects
 * for longer than a snapshot lives, and is refused and retried without end. Here it queues before taking one.
 */
export async function inTurn<Value>(context: Context, work: () => Promise<Value>): Promise<Value> {
  const queue = queues.get(context.workspace) ?? { taken: 0, inside: 0, lanes: [] };
  queues.set(context.workspace, queue);
  const lane = (queue.lanes[queue.taken++ % laneCount] ??= { movedAt: Date.now() });
  const { promise: finished, resolve: finish } = Promise.withResolvers<void>();
  const ahead = lane.last;
  lane.last = finished;
  queue.inside++;
  // Keeps the lane moving if the caller goes away.
  context.waitUntil(finished);
  try {
    // The timer also tells the runtime that this request, which waits for another, has not hung.
    const isClear = (turn: Promise<void>) =>
      within(stalledMs, turn).then(
        () => true,
        () => false,
      );
    while (ahead && !(await isClear(ahead)) && Date.now() - lane.movedAt < stalledMs);
    lane.movedAt = Date.now();
    return await work();
  } finally {
    finish();
    if (--queue.inside === 0) queues.delete(context.workspace);
  }
}
