import { setTimeout as sleep } from "node:timers/promises";
import type { HarnessDraft } from "../../support/publish-harness.ts";
import type { Script, Workspace } from "./workspace.ts";

const roles = [{ key: "maker", authority: { allow: ["svc_read"] } }];
const end = { name: "done", type: "end" } as const;

const harnesses: Record<string, HarnessDraft> = {
  steady: {
    roles,
    nodes: [
      { name: "make", type: "task", config: { role_key: "maker" } },
      { name: "sign", type: "human_gate" },
      end,
    ],
    edges: [
      { from: "make", to: "sign" },
      { from: "sign", to: "done" },
    ],
  },
  // Once its first step is claimed, only deadlines move it: a lease's, a vote's and a gate's.
  abandoned: {
    roles: [...roles, { key: "voter" }],
    nodes: [
      {
        name: "make",
        type: "task",
        config: { role_key: "maker", lease_seconds: 1 },
        timeout_seconds: 1,
        retry_policy: { max_attempts: 1 },
      },
      { name: "poll", type: "vote", config: { role_key: "voter", seats: 3, timeout_seconds: 1 } },
      { name: "sign", type: "human_gate", config: { expires_after_seconds: 1 } },
      end,
    ],
    edges: [
      { from: "make", to: "poll" },
      { from: "make", to: "poll", label: "error" },
      { from: "poll", to: "sign" },
      { from: "sign", to: "done" },
      { from: "sign", to: "done", label: "default" },
    ],
  },
  instant: { nodes: [{ name: "begin", type: "start" }, end], edges: [{ from: "begin", to: "done" }] },
};

/** Publishes the harnesses, and returns the script that posts to a trigger of one. */
export async function openRuns({ client, key }: Workspace): Promise<Script> {
  for (const [name, definition] of Object.entries(harnesses))
    await client.must(key, "harness_apply", { name, definition });
  const rules = { source: "standard", title: "{tag}", max_runs_per_day: 10_000 } as const;
  const trigger = await client.must(key, "trigger_create", { name: "push", harness: "instant", ...rules });
  return ({ tag }) => client.deliver(key, trigger, { type: "push", tag: tag() });
}

async function start({ client, key, standing, tag }: Workspace, harness_id: string) {
  const run = await client.must(key, "harness_start_run", {
    harness_id,
    title: tag(),
    mandate_id: standing.id,
  });
  return { run_id: run.run_id, item: { work_item_id: run.waiting_for[0]!.work_item_id! } };
}

/** Two agents race for a step. The winner works, and the step is completed or its run cancelled. */
export const workAStep: Script = async (space, random, round) => {
  const { client, key, person, ann, bob, tag } = space;
  const { run_id, item } = await start(space, "steady");
  const claims = await Promise.all([ann, bob].map((agent) => client.ask(agent, "work_claim", item)));
  const won = claims.findIndex(({ outcome }) => outcome === "ok");
  if (won < 0) throw new Error(`Nobody could claim: ${JSON.stringify(claims)}`);
  const holder = [ann, bob][won]!;
  const { mandate_id } = claims[won]!.body;
  const use = (name: string) =>
    client.ask(holder, "mandate_call", { mandate_id, name, arguments: { tag: tag() } });
  await Promise.all([use("svc_read"), use("svc_write"), client.must(holder, "work_heartbeat", item)]);

  const cancels = round > 0 && random.oneIn(3);
  const ending = cancels
    ? client.must(key, "harness_cancel_run", { run_id })
    : client.must(holder, "work_complete", { ...item, output: { tag: tag() } });
  await Promise.all([use("svc_read"), ending.then(() => use("svc_read"))]);
  if (cancels) return;
  const id = (await client.must(key, "harness_get_run", { run_id })).waiting_for[0]!.decision_id!;
  await client.ask(holder, "decision_decide", { id, verdict: "approve" });
  if (!random.oneIn(3)) await client.must(person, "decision_decide", { id, verdict: "approve" });
};

/** A holder goes silent. One time in two it comes back after its step's time-out, and tries to go on. */
export const abandonAStep: Script = async (space, _random, round) => {
  const { client, ann, tag } = space;
  const { item } = await start(space, "abandoned");
  const { outcome, body } = await client.ask(ann, "work_claim", item);
  if (outcome !== "ok" || round % 2 === 1) return;
  await sleep(Math.max(0, Date.parse(body.times_out_at) - Date.now()) + 100);
  await client.ask(ann, "mandate_call", {
    mandate_id: body.mandate_id,
    name: "svc_read",
    arguments: { tag: tag() },
  });
  await client.ask(ann, "work_heartbeat", item);
};
