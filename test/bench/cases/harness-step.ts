import { edges, end, loop, task } from "../../support/harness-parts.ts";
import { publishHarness } from "../../support/publish-harness.ts";
import { startServer } from "../../support/server.ts";
import type { BenchCase } from "../case.ts";
import { startFloor } from "../floor.ts";
import { post } from "../post.ts";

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
      const path = new URL(request.url).pathname;
      return new Response(await env.FLOOR.getByName("one").handle(path, await request.text()));
    },
  };
`;

/** The early steps are the 6th to the 15th of a run, so that the 10th is in their middle. */
const early = { from: 5, each: 10, runs: 13 };

export const benchCase: BenchCase = {
  summary:
    "an agent's step in a loop (list, claim, complete), around the 10th of a run and from the 1,000th on; " +
    "the floor is three object calls, two of them writes",
  perRound: 10,
  targets: { "step 1,000": { p50: 1.5, of: "step 10" } },
  async setUp(onEnd) {
    const floor = await startFloor(floorScript);
    onEnd(() => floor.close());
    const server = await startServer();
    onEnd(() => server.stop());
    const admin = server.client();
    await admin.call("settings_set", { key: "rate_limit", value: "off" });
    await publishHarness(admin, "bench", {
      nodes: [task("work"), loop("again", 10_000), end],
      edges: edges("work > again > [exit] end", "again > [continue] work"),
    });
    const { token } = await admin.call("agent_create", { name: "bench", roles: ["worker"] });
    const call = async (name: string, input: unknown) =>
      JSON.parse(
        await post(`${server.url}/api/operations/${name}`, { authorization: `Bearer ${token}` }, input),
      );
    const output = { summary: "x".repeat(500) };

    async function step(run_id: string) {
      const [{ work_item_id }] = (await call("work_list_available", { run_id })).items;
      await call("work_claim", { work_item_id });
      const { status, run_status } = await call("work_complete", { work_item_id, output });
      if (status !== "completed" || run_status !== "running") throw new Error(`${status}, ${run_status}`);
    }

    async function runAfter(steps: number) {
      const { run_id } = await admin.call("harness_start_run", { harness_id: "bench" });
      for (let done = 0; done < steps; done++) await step(run_id);
      return run_id;
    }

    const longRun = await runAfter(999);
    const turns: string[] = [];
    const addEarlyRun = async () => turns.push(...Array<string>(early.each).fill(await runAfter(early.from)));
    for (let run = 0; run < early.runs; run++) await addEarlyRun();

    return {
      async floor() {
        for (const path of ["read", "write", "write"]) await post(`${floor.url}${path}`, {}, output);
      },
      async "step 10"() {
        // Only with more rounds than the default. It slows one sample in ten, which leaves the median alone.
        if (turns.length === 0) await addEarlyRun();
        await step(turns.shift()!);
      },
      "step 1,000": () => step(longRun),
    };
  },
};
