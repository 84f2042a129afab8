import { SwitchboardError } from "../../core/contract/errors/index.ts";
import type { Context } from "../context.ts";

const atOnce = 16;
/** A send that takes this long loses its place, as the runtime may have ended its request. */
const stalledMs = 10_000;
/** A waiting send looks again after this long for each one that is ahead of it. */
const pausePerSendMs = 2;
const longestPauseMs = 2000;

interface Queue {
  running: Set<{ since: number }>;
  /** How many have come, and how many of those have stopped waiting. */
  arrived: number;
  passed: number;
}

const queues = new Map<string, Queue>();

function hasRoom({ running }: Queue): boolean {
  for (const send of running) if (Date.now() - send.since >= stalledMs) running.delete(send);
  return running.size < atOnce;
}

/**
 * Bounds the sends that this isolate has under way for a workspace. Without it, a burst queues at the objects
 * for longer than a snapshot lives, and is refused and retried without end. Here it queues before taking one.
 *
 * Requests share only counts, and each waits on its own timer. A promise that another request settles may be
 * resumed in that one's context, or after its own has ended.
 */
export async function inTurn<Value>(
  { workspace, signal }: Pick<Context, "workspace" | "signal">,
  work: () => Promise<Value>,
): Promise<Value> {
  const queue: Queue = queues.get(workspace) ?? { running: new Set(), arrived: 0, passed: 0 };
  queues.set(workspace, queue);
  const ticket = queue.arrived++;
  const send = { since: 0 };
  try {
    try {
      // No send waits for a particular other one, which may be gone. Those that came first look most often.
      while (!hasRoom(queue)) {
        await scheduler.wait(Math.min(Math.max(ticket - queue.passed, 1) * pausePerSendMs, longestPauseMs));
        if (signal.aborted) throw new SwitchboardError("call_cancelled");
      }
    } finally {
      queue.passed++;
    }
    send.since = Date.now();
    queue.running.add(send);
    return await work();
  } finally {
    queue.running.delete(send);
    const isIdle = queue.running.size === 0 && queue.passed === queue.arrived;
    if (isIdle && queues.get(workspace) === queue) queues.delete(workspace);
  }
}
