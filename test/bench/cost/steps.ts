import assert from "node:assert/strict";
import { edges, end, loop, task } from "../../support/harness-parts.ts";
import { publishHarness } from "../../support/publish-harness.ts";
import type { TestServer } from "../../support/server.ts";
import { many } from "../many.ts";
import { callerOf } from "../product.ts";
import { stepOutput } from "../work/step.ts";
import type { Pauses } from "./pauses.ts";

/** A loop of one task for the role `worker`, and an agent that works on it at the pace of `pauses`. */
export async function prepareWork(server: TestServer, pauses: Pauses) {
  const admin = callerOf(server);
  await publishHarness(server.client(), "bench", {
    nodes: [task("work"), loop("again", 10_000), end],
    edges: edges("work > again > [exit] end", "again > [continue] work"),
  });
  let enrolled = 0;
  async function enrol(role: string) {
    const { token } = await admin("agent_create", { name: `agent-${++enrolled}`, roles: [role] });
    return callerOf(server, token);
  }
  const worker = await enrol("worker");
  const startRun = async (): Promise<string> =>
    (await admin("harness_start_run", { harness_id: "bench" })).run_id;

  async function claim(run_id: string) {
    const [{ work_item_id }] = (await worker("work_list_available", { run_id })).items;
    await pauses.seconds();
    await worker("work_claim", { work_item_id });
    return { work_item_id };
  }

  const stepped = await startRun();
  let held: Awaited<ReturnType<typeof claim>> | undefined;
  return {
    enrol: (count: number, role: string) => many(count, () => enrol(role)),
    startRun,
    step: async () => {
      const item = await claim(stepped);
      await pauses.minutes();
      const { status, run_status } = await worker("work_complete", { ...item, output: stepOutput });
      assert.deepEqual([status, run_status], ["completed", "running"]);
    },
    /** The first one claims, so that no lease runs out while the other operations are metered. */
    heartbeat: async () => {
      held ??= await claim(await startRun());
      await worker("work_heartbeat", held);
    },
  };
}
