import type { BenchCase, Work } from "../case.ts";
import { many } from "../many.ts";
import { startTemporal } from "../peers/temporal.ts";
import { startProduct } from "../product.ts";
import { prepareSteps, startStepFloor } from "../work/step.ts";

const runs = 32;
const perRound = 10;
const warmUp = 30;

/** The early steps are the 6th to the 15th of a run, so that the 10th is in their middle. */
const early = { from: 5, each: 10 };

export const benchCase: BenchCase = {
  summary:
    "an agent's step in a loop (list, claim, complete), around the 10th of a run and from the 1,000th on, " +
    "and steps a second over 32 runs; the floor is three object calls, two of them writes",
  perRound,
  warmUp,
  connections: runs,
  targets: {
    "step 10": [{ p50: 3.5 }, { rate: 0.286 }, { p50: 0.4, of: "Temporal" }, { rate: 2.5, of: "Temporal" }],
    "step 1,000": [{ p50: 1.5, of: "step 10" }],
  },
  async setUp(bench) {
    const { onEnd, rounds, scale } = bench;
    const floor = await startStepFloor(onEnd);
    const startRun = await prepareSteps(await startProduct(onEnd));
    const longRun = await startRun(1000 * scale - 1);
    const earlyRuns = await many((warmUp + rounds * perRound) / early.each, () => startRun(early.from));
    const turns = earlyRuns.flatMap((step) => Array<Work>(early.each).fill(step));
    const lanes = await many(runs, () => startRun(1));
    // The product's set-up has run its code a thousand times over, so the floor's gets as warm.
    await many(1000 * scale, (index) => floor(String(index % runs))());
    return {
      floor: (lane) => floor(lane?.toString())(),
      "step 10": (lane) => (lane === undefined ? turns.shift()! : lanes[lane]!)(),
      "step 1,000": { run: longRun, noRate: true },
      ...(await bench.peer("Temporal", () => startTemporal(bench, runs))),
    };
  },
};
