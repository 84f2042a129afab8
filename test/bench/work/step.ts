import { edges, end, loop, task } from "../../support/harness-parts.ts";
import { publishHarness } from "../../support/publish-harness.ts";
import type { TestServer } from "../../support/server.ts";
import type { OnEnd } from "../case.ts";
import { startFloor } from "../floor.ts";
import { post } from "../post.ts";
import { callerOf } from "../product.ts";

export const stepOutput = { summary: "x".repeat(500) };

const floorScript = `
  import { DurableObject } from "cloudflare:workers";
  export class Floor extends DurableObject {
    constructor(state, env) {
      super(state, env);
      state.storage.sql.exec("CREATE TABLE IF NOT EXISTS calls (id INTEGER PRIMARY KEY, body TEXT)");
    }
    handle(path, body) {
      if (path === "/write") this.ctx.storage.sql.exec("INSERT INTO calls (body) VALUES (?)", body);
      return "{}";
    }
  }
  export default {
    async fetch(request, env) {
      const { pathname, search } = new URL(request.url);
      return new Response(await env.FLOOR.getByName(search).handle(pathname, await request.text()));
    },
  };
`;

/** Gives a step in the floor's object of that name. */
export async function startStepFloor(onEnd: OnEnd) {
  const url = await startFloor(onEnd, floorScript);
  return (name = "one") =>
    async () => {
      for (const path of ["read", "write", "write"]) {
        const reply = await post(`${url}${path}?${name}`, {}, stepOutput);
        if (reply !== "{}") throw new Error(`Wrong reply: ${reply}`);
      }
    };
}

/** Publishes a loop of one task. The function that comes back starts a run and gives its next step. */
export async function prepareSteps(server: TestServer) {
  const admin = server.client();
  await publishHarness(admin, "bench", {
    nodes: [task("work"), loop("again", 10_000), end],
    edges: edges("work > again > [exit] end", "again > [continue] work"),
  });
  const call = callerOf(
    server,
    (await admin.call("agent_create", { name: "bench", roles: ["worker"] })).token,
  );

  async function claim(run_id: string): Promise<string> {
    const [{ work_item_id }] = (await call("work_list_available", { run_id })).items;
    await call("work_claim", { work_item_id });
    return work_item_id;
  }
  async function complete(work_item_id: string) {
    const { status, run_status } = await call("work_complete", { work_item_id, output: stepOutput });
    if (status !== "completed" || run_status !== "running") throw new Error(`${status}, ${run_status}`);
  }

  // With `holds`, the agent keeps its claim between steps, so a step is complete, list and claim.
  return async (stepsDone = 0, { holds = false } = {}) => {
    const { run_id } = await admin.call("harness_start_run", { harness_id: "bench" });
    let held = holds ? await claim(run_id) : undefined;
    async function step() {
      await complete(held ?? (await claim(run_id)));
      if (holds) held = await claim(run_id);
    }
    for (let done = 0; done < stepsDone; done++) await step();
    return step;
  };
}
