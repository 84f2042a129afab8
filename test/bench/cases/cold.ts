import { setTimeout as sleep } from "node:timers/promises";
import type { BenchCase, Contender, Contenders } from "../case.ts";
import { many } from "../many.ts";
import { timeEach } from "../measure.ts";
import { type Meter, startMetered } from "../meter/meter.ts";
import { evictedAfterMs, lapsedAfterMs, type Maker, works } from "../work/seldom.ts";

const perRound = 2;
const warmUp = 1;
/** Long enough for the audit copy of the repetition before to be over. */
const pauseMs = 300;

export const benchCase: BenchCase = {
  summary:
    "a call, a send and a step of an agent that calls seldom: with the snapshot lapsed, and with its objects " +
    "evicted too; each floor is treated alike",
  perRound,
  warmUp,
  async setUp({ onEnd, rounds, scale }) {
    const lapsed: Contenders = {};
    const evicted: Contenders = {};
    async function enter(name: string, floor: string, make: Maker, meter?: Meter) {
      const kept = await make("kept");
      await timeEach(kept, 200 * scale);
      // An object is evicted by leaving it alone, so each repetition has objects of its own, used once before.
      const unused = await many(warmUp + rounds * perRound, (index) => make(`cold-${index}`));
      for (const one of unused) await timeEach(one, 1);
      const pace = { last: 0 };
      lapsed[`${name}, lapsed`] = { ...seldom(pace, () => kept), against: `${floor}, lapsed` };
      evicted[`${name}, evicted`] = {
        ...seldom(pace, () => unused.pop()!, meter),
        against: `${floor}, evicted`,
      };
    }
    for (const [work, prepare] of Object.entries(works)) {
      // A server for each, so that no other work renews its snapshot.
      const { server, meter } = await startMetered(onEnd, { counting: false });
      const { floor, product } = await prepare(onEnd, server);
      await enter(`${work} floor`, `${work} floor`, floor);
      await enter(work, `${work} floor`, product, meter);
    }
    await sleep(evictedAfterMs);
    return { ...lapsed, ...evicted };
  },
};

/** `pace` is when its server was last called. With a meter, a repetition must start an object. */
function seldom(pace: { last: number }, next: () => Contender, meter?: Meter): Contender {
  let current: Contender;
  let started: number | undefined;
  return {
    async before() {
      current = next();
      started = (await meter?.read())?.objectsStarted;
      await sleep(Math.max(pauseMs, pace.last + lapsedAfterMs - performance.now()));
    },
    run: () => current.run(),
    async after() {
      await current.after?.();
      pace.last = performance.now();
      if (meter && (await meter.read()).objectsStarted === started)
        throw new Error("No object had been evicted.");
    },
  };
}
