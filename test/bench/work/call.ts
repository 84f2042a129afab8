import { randomUUID } from "node:crypto";
import type { TestServer } from "../../support/server.ts";
import type { OnEnd } from "../case.ts";
import { callEcho } from "../echo-upstream.ts";
import { startFloor } from "../floor.ts";

export const repo = "example.com/bench";

/** The floor of a tool call: one object write, then the request is forwarded. */
const forwardingFloor = `
  import { DurableObject } from "cloudflare:workers";
  export class Floor extends DurableObject {
    constructor(state, env) {
      super(state, env);
      state.storage.sql.exec("CREATE TABLE IF NOT EXISTS calls (id INTEGER PRIMARY KEY, body TEXT)");
    }
    write(body) {
      this.ctx.storage.sql.exec("INSERT INTO calls (body) VALUES (?)", body);
    }
  }
  export default {
    async fetch(request, env) {
      const body = await request.text();
      await env.FLOOR.getByName(request.url).write(body);
      const reply = await fetch(env.UPSTREAM, { method: "POST", headers: { "content-type": "application/json" }, body });
      if (!request.url.endsWith("/two-writes")) return reply;
      const result = await reply.text();
      await env.FLOOR.getByName(request.url).write(result);
      return new Response(result, reply);
    },
  };
`;

/** Gives a call through the floor's object of that name. `two-writes` also records the end, as the product does. */
export async function startCallFloor(onEnd: OnEnd, upstream: string) {
  const url = await startFloor(onEnd, forwardingFloor, { UPSTREAM: upstream });
  return (name = "one") =>
    () =>
      callEcho(url + name, "echo", "2025-11-25");
}

/** Registers the upstream with a secret. The function that comes back grants a root mandate on it. */
export async function prepareCalls(server: TestServer, upstream: string) {
  const admin = server.client();
  const headers = { Authorization: { secretRef: "bench/token", prefix: "Bearer " } };
  await admin.call("secret_set", { ref: "bench/token", value: randomUUID() });
  await admin.call("profile_put", {
    repo,
    name: "bench",
    definition: { upstream: { type: "http", url: upstream, headers } },
  });
  return async (task = "one") => {
    const { mandate_id } = await admin.call("mandate_create", {
      repo,
      branch: "main",
      task,
      agent_role: "bench",
      lease: "2h",
      profiles: ["bench"],
      allow: ["bench_*"],
      deny: ["bench_delete*"],
      gates: [{ toolPattern: "bench_*write*" }],
    });
    const { token } = await admin.call("mandate_token", { mandate_id });
    const call = (revision = "2025-11-25") =>
      callEcho(`${server.url}/mcp`, "bench_echo", revision, { authorization: `Bearer ${token}` });
    return { mandate_id, token, call };
  };
}
