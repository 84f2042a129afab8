import { once } from "node:events";
import { WebSocket } from "ws";
import { startServer } from "../../support/server.ts";
import type { BenchCase, Work } from "../case.ts";
import { startFloor } from "../floor.ts";
import { post } from "../post.ts";

const relayingFloor = `
  import { DurableObject } from "cloudflare:workers";
  export class Floor extends DurableObject {
    constructor(state, env) {
      super(state, env);
      state.storage.sql.exec("CREATE TABLE IF NOT EXISTS messages (id INTEGER PRIMARY KEY, body TEXT)");
    }
    fetch() {
      const [client, server] = Object.values(new WebSocketPair());
      this.ctx.acceptWebSocket(server);
      return new Response(null, { status: 101, webSocket: client });
    }
    relay(body) {
      this.ctx.storage.sql.exec("INSERT INTO messages (body) VALUES (?)", body);
      for (const socket of this.ctx.getWebSockets()) socket.send(body);
    }
  }
  export default {
    async fetch(request, env) {
      const floor = env.FLOOR.getByName("one");
      if (request.method === "GET") return floor.fetch(request);
      await floor.relay(await request.text());
      return Response.json({});
    },
  };
`;

let count = 0;

/** Ends when the listener hears of this very message. The send's own answer is not waited for. */
function untilWoken(listener: WebSocket, send: (content: string) => Promise<unknown>): Work {
  return () =>
    new Promise((resolve, reject) => {
      const content = `message ${++count}.`;
      const hear = (data: Buffer) => {
        if (!data.includes(content)) return;
        listener.off("message", hear);
        resolve();
      };
      listener.on("message", hear);
      send(content).catch(reject);
    });
}

export const benchCase: BenchCase = {
  summary:
    "from an audited, loop-guarded send until the recipient's listener hears of it; " +
    "the floor makes one object write and relays to a socket",
  async setUp(onEnd) {
    const floor = await startFloor(relayingFloor);
    onEnd(() => floor.close());
    const server = await startServer();
    onEnd(() => server.stop());

    const admin = server.client();
    const settings = Object.entries({ mode: "auto", rate_limit: "off", loop_guard: 1_000_000 });
    await Promise.all(settings.map(([key, value]) => admin.call("settings_set", { key, value })));
    const enrol = async (name: string) => ({
      authorization: `Bearer ${(await admin.call("agent_create", { name })).token}`,
    });
    const [back, front] = [await enrol("back"), await enrol("front")];
    async function connect(url: string) {
      const socket = new WebSocket(url.replace("http", "ws"), { headers: front });
      onEnd(() => socket.terminate());
      await once(socket, "open");
      return socket;
    }
    const listener = await connect(`${server.url}/api/listen`);
    const message = (content: string) => ({ channel: "team", to: ["front"], content });
    const overMcp = {
      ...back,
      accept: "application/json, text/event-stream",
      "mcp-protocol-version": "2025-11-25",
    };
    async function callTool(content: string) {
      const params = { name: "agent_send", arguments: message(content) };
      const reply = await post(`${server.url}/mcp`, overMcp, {
        jsonrpc: "2.0",
        id: count,
        method: "tools/call",
        params,
      });
      if (!reply.includes('"status":"delivered"')) throw new Error(`Wrong reply: ${reply}`);
    }
    return {
      floor: untilWoken(await connect(floor.url), (content) => post(floor.url, {}, message(content))),
      REST: untilWoken(listener, (content) => post(`${server.url}/api/agent/send`, back, message(content))),
      MCP: untilWoken(listener, callTool),
    };
  },
};
