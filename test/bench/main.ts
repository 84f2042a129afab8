import { readdirSync } from "node:fs";
import { availableParallelism, cpus, loadavg } from "node:os";
import { basename } from "node:path";
import Table from "cli-table3";
import { InvalidArgumentError, program } from "commander";
import type { BenchCase } from "./case.ts";
import { type Figures, measure } from "./measure.ts";

const known = readdirSync(new URL("cases", import.meta.url)).map((file) => basename(file, ".ts"));

program
  .name("npm run bench --")
  .description("Measures Switchboard beside its floors, on loopback. Only ratios within one run are stable.")
  .argument("[names...]", `run the cases whose name contains one of these: ${known.join(", ")}`)
  .option("--json", "print the figures as data")
  .option("--rounds <count>", "how many rounds to measure", wholeNumber, 10)
  .parse();

const { json, rounds } = program.opts<{ json?: true; rounds: number }>();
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

const cases = [];
for (const name of chosen) {
  const { benchCase }: { benchCase: BenchCase } = await import(`./cases/${name}.ts`);
  const closers: (() => unknown)[] = [];
  try {
    const contenders = await measure(
      benchCase,
      await benchCase.setUp((close) => closers.push(close)),
      rounds,
    );
    cases.push({ name, summary: benchCase.summary, connections: benchCase.connections, contenders });
    if (!json) console.log(`\n${name}: ${benchCase.summary}\n${tabulate(contenders, benchCase.connections)}`);
  } finally {
    for (const close of closers.toReversed()) await close();
  }
}
if (json) console.log(JSON.stringify({ machine, rounds, cases }, null, 2));

function wholeNumber(text: string): number {
  if (!/^[1-9]\d*$/.test(text)) throw new InvalidArgumentError("Expected a whole number above 0.");
  return Number(text);
}

function tabulate(contenders: Figures[], connections: number | undefined): string {
  const head = ["", "p50 ms", "p95 ms", "p50 / floor"];
  if (connections) head.push(`per s, ${connections} at once`, "rate / floor");
  const table = new Table({ head: [...head, "target"], style: { head: [], border: [], compact: true } });
  for (const { name, p50Ms, p95Ms, p50Ratio, perSecond, rateRatio, target, meetsTarget } of contenders) {
    const rate = connections ? [perSecond?.toFixed(0), `${rateRatio?.toFixed(2)}x`] : [];
    const terms = [
      target?.p50 && `p50 <= ${target.p50}x ${target.of ?? "floor"}`,
      target?.rate && `rate >= ${target.rate}x`,
    ];
    const verdict = target ? `${terms.filter(Boolean).join(", ")}: ${meetsTarget ? "met" : "MISSED"}` : "";
    table.push([name, p50Ms.toFixed(2), p95Ms.toFixed(2), `${p50Ratio.toFixed(2)}x`, ...rate, verdict]);
  }
  return table.toString();
}
