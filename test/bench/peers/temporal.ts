import { existsSync, symlinkSync, writeFileSync } from "node:fs";
import { createRequire } from "node:module";
import { join } from "node:path";
import type { Bench, Work } from "../case.ts";
import { many } from "../many.ts";
import { percentile, timeEach } from "../measure.ts";
import { stepOutput } from "../work/step.ts";
import { installFromCondaForge, installFromNpm } from "./install.ts";
import { freePort, launch, temporaryHome } from "./process.ts";

const tuning = [
  ["--sqlite-pragma", "journal_mode=WAL"],
  ...[
    "history.transferProcessorMaxPollRPS=10000",
    // With one partition, a task never has to be forwarded to the one agent that polls for it.
    "matching.numTaskqueueReadPartitions=1",
    "matching.numTaskqueueWritePartitions=1",
  ].map((value) => ["--dynamic-config-value", value]),
].flat();

/** The same loop of one task as the product runs. Each run offers its work on a queue of its own. */
const workflow = `
  const { proxyActivities, workflowInfo } = require("@temporalio/workflow");
  exports.loop = async () => {
    const { work } = proxyActivities({ taskQueue: workflowInfo().workflowId, startToCloseTimeout: "1h" });
    for (let step = 1; ; step++) {
      if (!(await work(step)).summary) throw new Error("The step has no output.");
    }
  };
`;

const worker = `
  const { NativeConnection, Worker } = require("@temporalio/worker");
  NativeConnection.connect({ address: process.argv[2] })
    .then((connection) => Worker.create({ connection, taskQueue: "loops", workflowsPath: __dirname + "/loop.js" }))
    .then((worker) => (console.log("The worker is up."), worker.run()));
`;

/**
 * A step is an activity, done by an agent outside the engine as ours is: the agent completes the one it holds,
 * a worker advances the workflow, and the agent's poll claims the next.
 */
export async function startTemporal(bench: Bench, runs: number): Promise<Work> {
  const { onEnd } = bench;
  const bin = await installFromCondaForge(bench, "temporalio-cli=1.7.0");
  const modules = await installFromNpm(bench, "@temporalio/worker@1.28.0", "@temporalio/client@1.28.0");
  const home = temporaryHome(onEnd);
  symlinkSync(modules, join(home, "node_modules"));
  writeFileSync(join(home, "loop.js"), workflow);
  writeFileSync(join(home, "worker.js"), worker);
  const {
    Client,
    Connection,
    defaultPayloadConverter: payloads,
  } = createRequire(join(home, "worker.js"))("@temporalio/client");

  const port = await freePort();
  const address = `127.0.0.1:${port}`;
  const database = join(home, "temporal.db");
  const place = ["--headless", "--ip", "127.0.0.1", "--port", port, "--db-filename", database];
  const connection = await launch(onEnd, {
    home,
    command: [join(bin, "temporal"), "server", "start-dev", ...place, "--log-level", "error", ...tuning],
    env: { TEMPORAL_VERSION_CHECK_DISABLED: "true" },
    ready: () => Connection.connect({ address, connectTimeout: 1000 }),
  });
  onEnd(() => connection.close());
  await launch(onEnd, {
    home,
    command: [process.execPath, "worker.js", address],
    async ready(log) {
      if (!log.includes("The worker is up.")) throw new Error("The worker is not up.");
    },
  });

  const client = new Client({ connection });
  const service = connection.workflowService;
  const caller = { namespace: "default", identity: "bench" };
  async function startRun(index: number): Promise<Work> {
    const name = `run-${index}`;
    let number = 0;
    async function claim() {
      const { taskToken, input } = await connection.withDeadline(Date.now() + 60_000, () =>
        service.pollActivityTaskQueue({ ...caller, taskQueue: { name } }),
      );
      const offered = input && payloads.fromPayload(input.payloads[0]);
      if (offered !== ++number) throw new Error(`Temporal offered step ${offered} instead of ${number}.`);
      return taskToken;
    }
    await client.workflow.start("loop", { taskQueue: "loops", workflowId: name });
    let taskToken = await claim();
    return async () => {
      const result = { payloads: [payloads.toPayload(stepOutput)] };
      // The poll is already waiting when the next task appears, which is Temporal's quickest path.
      [taskToken] = await Promise.all([
        claim(),
        service.respondActivityTaskCompleted({ ...caller, taskToken, result }),
      ]);
    };
  }

  const alone = await startRun(runs);
  await requireTuned(database, alone);
  const lanes = await many(runs, startRun, 8);
  return (lane) => (lane === undefined ? alone : lanes[lane]!)();
}

/**
 * Temporal ignores a setting that it does not know, so the effects are checked. Untuned, it polls for tasks 20
 * times a second and a step takes two polls, so once a first burst is spent each step takes 100 ms.
 */
async function requireTuned(database: string, step: Work): Promise<void> {
  if (!existsSync(`${database}-wal`)) throw new Error("Its SQLite is not in WAL mode.");
  const ms = percentile((await timeEach({ run: step }, 100)).slice(-50), 0.25);
  if (ms < 75) return;
  throw new Error(
    `Its steps take ${ms.toFixed(0)} ms, so its throttle is still on or the machine is too busy to tell.`,
  );
}
