import type { BenchCase, Contender, Contenders, Target, Work } from "./case.ts";

interface Ratios {
  p50Ratio?: number;
  rateRatio?: number;
}

export interface Figures extends Ratios {
  name: string;
  against: string;
  samples: number;
  p50Ms: number;
  p95Ms: number;
  perSecond?: number;
  /** `met` is missing where the other side was not run. */
  targets: (Target & Ratios & { of: string; met?: boolean })[];
}

/** Contenders take turns, each round in a new order, so that a change in the machine's load hits all alike. */
export async function measure(benchCase: BenchCase, work: Contenders, rounds: number): Promise<Figures[]> {
  const { perRound = 100, warmUp = perRound * 3, connections, targets } = benchCase;
  const all = Object.entries(work).map(([name, given]) => {
    const contender: Contender = typeof given === "function" ? { run: given } : given;
    return { against: "floor", share: 1, ...contender, name, times: [] as number[], rates: [] as number[] };
  });
  const inTurn = (round: number) => all.map((_, index) => all[(index + round) % all.length]!);

  for (const one of all) await timeEach(one, warmUp * one.share);
  const perTurn = Math.ceil(perRound / 10);
  for (let turn = 0; turn * perTurn < rounds * perRound; turn++) {
    for (const one of inTurn(turn)) one.times.push(...(await timeEach(one, perTurn * one.share)));
  }
  for (let round = 0; connections && round < rounds; round++) {
    for (const { run, rates, share, noRate } of inTurn(round)) {
      if (!noRate) rates.push(await rateOf(run, connections, Math.ceil(8 * share)));
    }
  }

  const measured = all.map(({ name, against, times, rates }) => ({
    name,
    against,
    samples: times.length,
    p50Ms: percentile(times, 0.5),
    p95Ms: percentile(times, 0.95),
    perSecond: rates.length > 0 ? percentile(rates, 0.5) : undefined,
  }));
  return measured.map((own) => {
    function ratiosTo(name: string): Ratios {
      const other = measured.find((it) => it.name === name);
      return {
        p50Ratio: other && own.p50Ms / other.p50Ms,
        rateRatio: own.perSecond && other?.perSecond && own.perSecond / other.perSecond,
      };
    }
    function judge({ of = own.against, ...target }: Target) {
      const { p50Ratio, rateRatio } = ratiosTo(of);
      const holds = (p50Ratio ?? 0) <= (target.p50 ?? Infinity) && (rateRatio ?? 0) >= (target.rate ?? 0);
      return { ...target, of, p50Ratio, rateRatio, met: p50Ratio === undefined ? undefined : holds };
    }
    return { ...own, ...ratiosTo(own.against), targets: targets?.[own.name]?.map(judge) ?? [] };
  });
}

export async function timeEach({ run, before, after }: Contender, count: number): Promise<number[]> {
  const times = [];
  while (times.length < count) {
    await before?.();
    const start = performance.now();
    await run();
    times.push(performance.now() - start);
    await after?.();
  }
  return times;
}

async function rateOf(run: Work, connections: number, each: number): Promise<number> {
  const inEveryLane = (count: number) =>
    Promise.all(Array.from({ length: connections }, (_, lane) => timeEach({ run: () => run(lane) }, count)));
  // A slow peer's turn can outlast the ten seconds after which the others' objects are evicted.
  await inEveryLane(1);
  const start = performance.now();
  await inEveryLane(each);
  return (connections * each * 1000) / (performance.now() - start);
}

export function percentile(values: number[], share: number): number {
  return values.toSorted((a, b) => a - b)[Math.floor((values.length - 1) * share)]!;
}
