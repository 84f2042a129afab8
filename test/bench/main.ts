import { readdirSync } from "node:fs";
import { availableParallelism, cpus, loadavg } from "node:os";
import { basename } from "node:path";
import { InvalidArgumentError, program } from "commander";
import type { Bench, BenchCase, Table } from "./case.ts";
import { measure } from "./measure.ts";
import { markdown, timingRows } from "./print.ts";

const known = readdirSync(new URL("cases", import.meta.url)).map((file) => basename(file, ".ts"));

program
  .name("npm run bench --")
  .description(
    "Measures Switchboard beside its floors and peers, on loopback. Only ratios within one run are stable.",
  )
  .argument("[names...]", `run the cases whose name contains one of these: ${known.join(", ")}`)
  .option("--json", "print the figures as data")
  .option("--rounds <count>", "how many rounds to measure", wholeNumber, 10)
  .option("--scale <share>", "shrink the data and the number of waiting agents, for a quick look", share, 1)
  .option("--no-peers", "leave out the other programs, which are otherwise installed when first needed")
  .parse();

const { json, rounds, scale, peers } = program.opts<{
  json?: true;
  rounds: number;
  scale: number;
  peers: boolean;
}>();
const chosen = known.filter(
  (name) => program.args.length === 0 || program.args.some((part) => name.includes(part)),
);
if (chosen.length === 0) program.error(`No case matches. There are: ${known.join(", ")}.`);

const machine = {
  cpu: cpus()[0]?.model,
  cores: availableParallelism(),
  load: loadavg()[0],
  node: process.version,
};
if (!json) console.log(`${machine.cpu}, ${machine.cores} cores, load ${machine.load}, Node ${machine.node}`);

const loaded: (BenchCase & { name: string })[] = await Promise.all(
  chosen.map(async (name) => ({ name, ...(await import(`./cases/${name}.ts`)).benchCase })),
);
const scheduled = (schedule: BenchCase["schedule"]) => loaded.filter((it) => it.schedule === schedule);
const counted = Promise.all(scheduled("only counts").map((it) => runCase(it)));
const cases = [];
for (const one of [...scheduled("long set-up"), ...scheduled(undefined)])
  cases.push(await runCase(one, counted));
cases.push(...(await counted));
if (json) console.log(JSON.stringify({ machine, rounds, scale, cases }, null, 2));

/** A case that fails is reported, and the others still run. Timing begins once `quiet` has resolved. */
async function runCase({ name, ...benchCase }: (typeof loaded)[number], quiet?: Promise<unknown>) {
  const { summary, connections } = benchCase;
  const start = performance.now();
  const elapsed = () => Math.round((performance.now() - start) / 1000);
  const closers: (() => unknown)[] = [];
  const skipped: { peer: string; reason: string }[] = [];
  const tables: Record<string, Table["rows"]> = {};
  const bench: Bench = {
    rounds,
    scale,
    onEnd: (close) => closers.push(close),
    report: (table) => (tables[table.name] = table.rows),
    progress: (text) => console.error(`${name}, at ${elapsed()} s: ${text}`),
    async peer(peer, startPeer) {
      const before = closers.length;
      try {
        if (peers) return { [peer]: await startPeer() };
        skipped.push({ peer, reason: "--no-peers" });
      } catch (error) {
        skipped.push({ peer, reason: error instanceof Error ? error.message : String(error) });
        for (const close of closers.splice(before).toReversed()) await close();
      }
      return {};
    },
  };
  try {
    const work = await benchCase.setUp(bench);
    await quiet;
    const contenders = await measure(benchCase, work, rounds);
    const seconds = elapsed();
    const parts = [
      `\n${name} (${seconds} s): ${summary}`,
      ...(contenders.length > 0 ? [markdown(timingRows(contenders, connections))] : []),
      ...skipped.map(({ peer, reason }) => `Skipped ${peer}: ${reason}`),
      ...Object.entries(tables).map(([title, rows]) => `${title}:\n\n${markdown(rows)}`),
    ];
    if (!json) console.log(parts.join("\n\n"));
    return { name, summary, seconds, connections, contenders, skipped, tables };
  } catch (error) {
    console.error(`${name} failed:`, error);
    process.exitCode = 1;
    return { name, summary, failed: String(error) };
  } finally {
    for (const close of closers.toReversed()) await close();
  }
}

function wholeNumber(text: string): number {
  if (!/^[1-9]\d*$/.test(text)) throw new InvalidArgumentError("Expected a whole number above 0.");
  return Number(text);
}

function share(text: string): number {
  if (Number(text) >= 0.02 && Number(text) <= 1) return Number(text);
  throw new InvalidArgumentError("Expected a number from 0.02 to 1.");
}
