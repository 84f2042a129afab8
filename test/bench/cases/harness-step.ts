import { setTimeout as sleep } from "node:timers/promises";
import type { BenchCase, Contender, Work } from "../case.ts";
import { many } from "../many.ts";
import { startTemporal } from "../peers/temporal.ts";
import { startProduct } from "../product.ts";
import { prepareSteps, startStepFloor } from "../work/step.ts";

const runs = 32;
const perRound = 50;
const warmUp = 30;

/** The early steps are the 6th to the 15th of a run, so that the 10th is in their middle. */
const early = { from: 5, each: 10 };

/** By then a run has told D1 that its work is taken, so its result must tell D1 of the next before it answers. */
const heldMs = 1500;

/** The runs take turns, so that few of them have to be waited for. */
function afterHolding(steps: Work[]): Contender {
  const queue = steps.map((step) => ({ step, since: performance.now() }));
  return {
    before: () => sleep(Math.max(0, queue[0]!.since + heldMs - performance.now())),
    async run() {
      const { step } = queue.shift()!;
      await step();
      queue.push({ step, since: performance.now() });
    },
    share: 0.2,
    noRate: true,
  };
}

export const benchCase: BenchCase = {
  summary:
    "an agent's step in a loop (list, claim, complete), around the 10th of a run and from the 1,000th on, " +
    "and steps a second over 32 runs; the floor is three object calls, two of them writes",
  perRound,
  warmUp,
  connections: runs,
  targets: {
    "step 10": [{ p50: 3.5 }, { rate: 0.286 }, { p50: 0.4, of: "Temporal" }, { rate: 2.5, of: "Temporal" }],
    "step, held a while": [{ p50: 3.5 }, { p50: 0.4, of: "Temporal" }],
    "step 1,000": [{ p50: 1.5, of: "step 10" }],
  },
  async setUp(bench) {
    const { onEnd, rounds, scale } = bench;
    const floor = await startStepFloor(onEnd);
    const startRun = await prepareSteps(await startProduct(onEnd));
    const longRun = await startRun(1000 * scale - 1);
    const earlyRuns = await many((warmUp + rounds * perRound) / early.each, () => startRun(early.from));
    const turns = earlyRuns.flatMap((step) => Array<Work>(early.each).fill(step));
    const held = await many(6, () => startRun(1, { holds: true }));
    const lanes = await many(runs, () => startRun(1));
    // The product's set-up has run its code a thousand times over, so the floor's gets as warm.
    await many(1000 * scale, (index) => floor(String(index % runs))());
    return {
      floor: (lane) => floor(lane?.toString())(),
      "step 10": (lane) => (lane === undefined ? turns.shift()! : lanes[lane]!)(),
      "step 1,000": { run: longRun, noRate: true },
      "step, held a while": afterHolding(held),
      ...(await bench.peer("Temporal", () => startTemporal(bench, runs))),
    };
  },
};
