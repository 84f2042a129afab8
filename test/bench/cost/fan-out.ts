import assert from "node:assert/strict";
import { mapUsage, type Usage } from "../meter/meter.ts";
import type { Pauses } from "./pauses.ts";
import type { prepareWork } from "./steps.ts";

type Work = Awaited<ReturnType<typeof prepareWork>>;

/** What one more agent adds to an operation that is not its own. */
export interface FanOut {
  stepPerMember: Usage;
  startPerMember: Usage;
  /** For an agent with another role that is in a `work_wait` on the whole workspace. */
  stepPerWaiter: Usage;
}

const moreMembers = 90;
const waiters = 10;

function each(agents: number, withThem: Usage, without: Usage): Usage {
  const added = mapUsage(withThem, (count, meter) => (count - without[meter]) / agents);
  // Databases grow by whole pages, so one operation says nothing about bytes.
  return { ...added, objectBytes: 0, d1Bytes: 0 };
}

/** Meters a step and a start again, among more agents. It leaves them there, so it must come last. */
export async function meterFanOut(
  work: Work,
  pauses: Pauses,
  before: { step: Usage; start: Usage },
): Promise<FanOut> {
  await work.enrol(moreMembers, "worker");
  // The newcomers have not heard of the run, as its other agents have.
  await work.step();
  const step = await pauses.usageAlone(work.step);
  const start = await pauses.usageAlone(work.startRun);

  let ended = 0;
  for (const waiter of await work.enrol(waiters, "idle")) {
    const end = () => ended++;
    waiter("work_wait", { timeout_ms: 50_000 }).then(end, end);
  }
  const watched = await pauses.usageAlone(work.step);
  assert.equal(ended, 0, "A wait ended before the step did.");

  return {
    stepPerMember: each(moreMembers, step, before.step),
    startPerMember: each(moreMembers, start, before.start),
    stepPerWaiter: each(waiters, watched, step),
  };
}
