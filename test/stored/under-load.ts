import type { Client } from "../../core/contract/client.ts";
import { terms } from "./fill.ts";

/** What the `n`th round of a worker does, in order. Each step is in another object than the one before it. */
const steps = ["mandate", "run", "claim", "message", "flow node", "completion"] as const;

/** Works round after round, making new objects too, until `stop`. */
export function startLoad(owner: Client, agent: Client, name: string) {
  const load = { name, done: 0, stop: () => ((stopped = true), working) };
  let stopped = false;
  const step = async <Value>(call: Promise<Value>) => {
    const value = await call;
    load.done++;
    return value;
  };
  const working = (async () => {
    for (let n = 0; ; n++) {
      const title = `${name}-${n}`;
      const { mandate_id } = await step(owner.call("mandate_create", { ...terms, task: title }));
      const { run_id } = await step(
        owner.call("harness_start_run", { harness_id: "single", mandate_id, title }),
      );
      const { work_item_id } = (await agent.call("work_wait", { run_id })).items[0]!;
      await step(agent.call("work_claim", { work_item_id }));
      await step(owner.call("message_post", { channel: name, content: title }));
      await step(owner.call("flow_node_create", { type: "task", title }));
      await step(agent.call("work_complete", { work_item_id }));
      if (stopped) return;
    }
  })();
  return load;
}

/** For each step of each round, in the order in which they were done: whether the workspace has it. */
export async function stepsFound(client: Client, name: string, rounds: number) {
  const limit = 500;
  const mandates = (await client.call("mandate_list", { roots_only: true, limit })).items;
  const runs = (await client.call("harness_list_runs", { harness_id: "single", limit })).items;
  const nodes = (await client.call("flow_node_list", { limit })).items;
  const [thread] = (await client.call("conversation_list", { channel: name })).items;
  const messages = thread
    ? (await client.call("message_list", { conversation: thread.conversation, limit })).items
    : [];
  const found: boolean[] = [];
  for (let n = 0; n < rounds; n++) {
    const title = `${name}-${n}`;
    const run = runs.find((it) => it.title === title);
    const item = run && (await client.call("harness_list_work_items", { run_id: run.run_id })).items[0];
    found.push(
      mandates.some(({ task }) => task === title),
      !!run,
      !!item && item.status !== "available",
      messages.some(({ content }) => content === title),
      nodes.some((node) => node.title === title),
      item?.status === "completed",
    );
  }
  return found;
}

export const stepsPerRound = steps.length;
