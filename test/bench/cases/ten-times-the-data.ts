import { cliPath } from "../../support/cli.ts";
import type { BenchCase, Contenders } from "../case.ts";
import { startEchoUpstream } from "../echo-upstream.ts";
import { fill } from "../work/fill.ts";

const large = { mandates: 10_000, calls: 100_000, messages: 100_000 };
const timed = [
  "call",
  "send",
  "inbox",
  "status",
  "status by id",
  "active here",
  "logs",
  "logs of a repo",
  "logs of a mandate",
] as const;

export const benchCase: BenchCase = {
  summary:
    "each operation on 10,000 mandates, 100,000 audited calls and 100,000 messages in a channel, against a tenth of that",
  perRound: 20,
  targets: Object.fromEntries(timed.map((name) => [name, [{ p50: 1.3 }]])),
  schedule: "long set-up",
  async setUp(bench) {
    const upstream = await startEchoUpstream();
    bench.onEnd(() => upstream.close());
    async function prepare(share: number) {
      const size = (count: number) => Math.round(count * share * bench.scale);
      const sizes = {
        mandates: size(large.mandates),
        calls: size(large.calls),
        messages: size(large.messages),
      };
      const { server, meter, runs } = await fill(bench, upstream.url, sizes);
      const rowsRead = new Map<string, number>();
      for (const name of timed) {
        const first = await meter.usageOf(runs[name]);
        rowsRead.set(name, first.objectRowsRead + first.d1RowsRead);
      }
      // The timings are of the build as it ships, on the state that the metered one left.
      server.bin = cliPath;
      await server.restart();
      return { runs, rowsRead };
    }
    const [tenth, whole] = [await prepare(0.1), await prepare(1)];
    bench.report({
      name: "rows read by the first use after the fill",
      rows: timed.map((name) => ({
        Operation: name,
        "A tenth": tenth.rowsRead.get(name),
        All: whole.rowsRead.get(name),
      })),
    });
    const contenders: Contenders = {};
    for (const name of timed) {
      const against = `${name}, a tenth`;
      contenders[against] = { run: tenth.runs[name], against };
      contenders[name] = { run: whole.runs[name], against };
    }
    return contenders;
  },
};
