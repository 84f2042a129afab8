import { abandonAttempt } from "./attempts.ts";
import { durationDeadline, exceed } from "./budget.ts";
import { answerGate } from "./gates.ts";
import { emitItem } from "./items.ts";
import type { Run } from "./run.ts";
import { closeVote } from "./slots.ts";
import { isOpenItem, isOpenStep, type ItemRow } from "./state.ts";

interface Deadline {
  at: number;
  /** Reads its row afresh, since an earlier deadline may have closed it. */
  pass(): void;
}

/** Every deadline that the run has, earliest first. */
export function deadlinesOf(run: Run): Deadline[] {
  const all = [
    { at: durationDeadline(run), pass: () => exceed(run, "max_run_duration_seconds", "is still unfinished") },
    ...run.store.steps.open().map((step) => ({ at: step.dueAt, pass: () => passStep(run, step.seq) })),
    ...run.store.items.open().map((item) => ({ at: dueAtOf(item), pass: () => passItem(run, item.seq) })),
  ];
  return all.filter((deadline): deadline is Deadline => deadline.at !== null).sort((a, b) => a.at - b.at);
}

function dueAtOf(item: ItemRow): number | null {
  return item.status === "scheduled" ? item.availableAt : item.leaseExpiresAt;
}

function passStep(run: Run, seq: number): void {
  const step = run.store.steps.get(seq);
  if (!isOpenStep(step)) return;
  if (step.status === "running") closeVote(run, step);
  else answerGate(run, step, { status: "expired", decidedBy: null, note: null });
}

function passItem(run: Run, seq: number): void {
  const item = run.store.items.get(seq);
  if (!isOpenItem(item)) return;
  if (item.status === "scheduled") {
    run.store.items.put({ ...item, status: "available" });
    emitItem(run, item, "available");
  } else if (item.leaseExpiresAt === item.timesOutAt) {
    abandonAttempt(run, item, "timed_out", "The attempt ran past the step's time-out.");
  } else {
    abandonAttempt(run, item, "expired", "The lease ran out with no heartbeat.");
  }
}
