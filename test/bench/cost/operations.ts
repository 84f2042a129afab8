import assert from "node:assert/strict";
import { setTimeout as sleep } from "node:timers/promises";
import type { Bench } from "../case.ts";
import { startEchoUpstream } from "../echo-upstream.ts";
import { many } from "../many.ts";
import { mapUsage, startMetered, type Usage } from "../meter/meter.ts";
import { callerOf } from "../product.ts";
import { prepareCalls, repo } from "../work/call.ts";
import { lapsedAfterMs } from "../work/seldom.ts";
import { enrolPair } from "../work/send.ts";
import { prepareSteps } from "../work/step.ts";

export type OperationName = keyof Awaited<ReturnType<typeof prepare>>["operations"];

export interface Billed {
  /** One of them after a pause, as a real agent's comes. Its bytes are the mean of the burst's. */
  alone: Usage;
  /** The mean of many in a row, which share snapshots, alarms and audit batches. */
  burst: Usage;
}

async function prepare({ onEnd }: Bench) {
  const upstream = await startEchoUpstream();
  onEnd(() => upstream.close());
  const { server, meter } = await startMetered(onEnd);
  const admin = callerOf(server);
  const grant = await prepareCalls(server, upstream.url);
  const { mandate_id, token, call } = await grant();
  const holder = callerOf(server, token);
  const pair = await enrolPair(server);
  const reader = callerOf(server, pair.front);
  const startRun = await prepareSteps(server);
  const step = await startRun();
  const { profile } = await admin("profile_put", {
    repo,
    name: "local",
    definition: { upstream: { type: "stdio", command: "echo-server" } },
  });
  const terms = {
    repo,
    branch: "main",
    task: "local",
    agent_role: "bench",
    lease: "1h",
    profiles: ["local"],
  };
  const local = await admin("mandate_create", terms);
  const bridge = callerOf(server, (await admin("mandate_token", { mandate_id: local.mandate_id })).token);
  let made = 0;

  const operations = {
    "Tool call": () => call(),
    async "Tool call, stdio upstream"() {
      const names = { profile: "local", tool_name: "local_echo", upstream_name: "echo" };
      const tool = {
        type: "tool",
        ...names,
        profile_revision: profile.revision,
        arguments: { text: "call" },
      };
      const { call_id } = await bridge("call_admit", { call: tool });
      await bridge("call_finish", { call_id, end: { status: "ok", durationMs: 1 } });
    },
    Send: () => pair.sendOverMcp("x".repeat(500)),
    async Read() {
      assert.equal((await reader("agent_read", { limit: 1 })).items.length, 1);
    },
    Inbox: () => reader("agent_inbox", {}),
    async "Empty wait"() {
      assert.ok((await reader("agent_wait", { timeout_ms: 20 })).timed_out);
    },
    "Workflow step": step,
    "Start a run": () => startRun(),
    "Grant a mandate": () => grant(`task-${++made}`),
    Status: () => holder("mandate_get", {}),
    Logs: () => admin("log_list", { mandate_id }),
  };
  return { meter, operations };
}

/** In the order given: the reads use up what the sends left, so that the wait finds nothing. */
export async function meterOperations(bench: Bench): Promise<Map<OperationName, Billed>> {
  const { meter, operations } = await prepare(bench);
  const inRow = Math.ceil(100 * bench.scale);
  const billed = new Map<OperationName, Billed>();
  for (const name of Object.keys(operations) as OperationName[]) {
    const once = operations[name];
    await once();
    const burst = mapUsage(await meter.usageOf(() => many<unknown>(inRow, once)), (count) => count / inRow);
    await sleep(lapsedAfterMs);
    const alone = await meter.usageOf(once);
    assert.ok(
      alone.workerRequests * alone.objectRequests * alone.d1RowsRead > 0,
      `The meter missed ${name}.`,
    );
    billed.set(name, { burst, alone: { ...alone, objectBytes: burst.objectBytes, d1Bytes: burst.d1Bytes } });
  }
  return billed;
}
