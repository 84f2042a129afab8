import type { BenchCase, Work } from "./case.ts";

export interface Figures {
  name: string;
  samples: number;
  p50Ms: number;
  p95Ms: number;
  p50Ratio: number;
  perSecond?: number;
  rateRatio?: number;
  target?: { p50?: number; rate?: number; of?: string };
  meetsTarget?: boolean;
}

/** Contenders take turns, each round in a new order, so that a change in the machine's load hits all alike. */
export async function measure(
  benchCase: BenchCase,
  work: Record<string, Work>,
  rounds: number,
): Promise<Figures[]> {
  const { perRound = 100, connections, targets } = benchCase;
  const all = Object.entries(work).map(([name, run]) => ({
    name,
    run,
    times: [] as number[],
    rates: [] as number[],
  }));
  const inTurn = (round: number) => all.map((_, index) => all[(index + round) % all.length]!);

  for (const { run } of all) await timeEach(run, perRound * 3);
  const perTurn = Math.ceil(perRound / 10);
  for (let turn = 0; turn * perTurn < rounds * perRound; turn++) {
    for (const { run, times } of inTurn(turn)) times.push(...(await timeEach(run, perTurn)));
  }
  for (let round = 0; connections && round < rounds; round++) {
    for (const { run, rates } of inTurn(round)) rates.push(await rateOf(run, connections));
  }

  const floor = all.find(({ name }) => name === "floor")!;
  return all.map(({ name, times, rates }) => {
    const p50Ratio = percentile(times, 0.5) / percentile(floor.times, 0.5);
    const perSecond = connections && percentile(rates, 0.5);
    const rateRatio = perSecond && perSecond / percentile(floor.rates, 0.5);
    const target = targets?.[name];
    const yardstick = all.find((other) => other.name === target?.of) ?? floor;
    const heldRatio = percentile(times, 0.5) / percentile(yardstick.times, 0.5);
    return {
      name,
      samples: times.length,
      p50Ms: percentile(times, 0.5),
      p95Ms: percentile(times, 0.95),
      p50Ratio,
      perSecond,
      rateRatio,
      target,
      meetsTarget: target && heldRatio <= (target.p50 ?? Infinity) && (rateRatio ?? 0) >= (target.rate ?? 0),
    };
  });
}

async function timeEach(run: Work, count: number): Promise<number[]> {
  const times = [];
  while (times.length < count) {
    const start = performance.now();
    await run();
    times.push(performance.now() - start);
  }
  return times;
}

async function rateOf(run: Work, connections: number): Promise<number> {
  const each = 8;
  const start = performance.now();
  await Promise.all(Array.from({ length: connections }, () => timeEach(run, each)));
  return (connections * each * 1000) / (performance.now() - start);
}

function percentile(values: number[], share: number): number {
  return values.toSorted((a, b) => a - b)[Math.floor((values.length - 1) * share)]!;
}
