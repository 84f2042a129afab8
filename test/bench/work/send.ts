import { once } from "node:events";
import { WebSocket } from "ws";
import type { TestServer } from "../../support/server.ts";
import type { Contender, OnEnd } from "../case.ts";
import { startFloor } from "../floor.ts";
import { post } from "../post.ts";
import { bearer } from "../product.ts";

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
    async pass(body, next) {
      this.relay(body);
      await this.env.FLOOR.getByName(next).relay(body);
    }
  }
  export default {
    async fetch(request, env) {
      const floor = env.FLOOR.getByName(request.url);
      if (request.method === "GET") return floor.fetch(request);
      const body = await request.text();
      if (request.url.endsWith("/three-objects")) {
        await env.FLOOR.getByName("sender").relay(body);
        await env.FLOOR.getByName("channel").pass(body, request.url);
      } else await floor.relay(body);
      return Response.json({});
    },
  };
`;

let count = 0;

/** Ends when the listener hears of this very message. The send's own answer is checked afterwards. */
export function untilWoken(listener: WebSocket, send: (content: string) => Promise<unknown>) {
  let answer: Promise<unknown> = Promise.resolve();
  const run = () =>
    new Promise<void>((resolve, reject) => {
      const content = `message ${++count}.`;
      const hear = (data: Buffer) => {
        if (!data.includes(content)) return;
        listener.off("message", hear);
        resolve();
      };
      listener.on("message", hear);
      answer = send(content);
      answer.catch(reject);
    });
  return { run, after: () => answer } satisfies Contender;
}

export async function connect(onEnd: OnEnd, url: string, headers: Record<string, string> = {}) {
  const socket = new WebSocket(url.replace("http", "ws"), { headers });
  onEnd(() => socket.terminate());
  await once(socket, "open");
  return socket;
}

/**
 * Gives a send through the floor's object of that name, to a listener of its own. The name `three-objects` takes
 * the product's route with none of its work: a write for the sender, one for the channel and one for the recipient.
 */
export async function startSendFloor(onEnd: OnEnd) {
  const url = await startFloor(onEnd, relayingFloor);
  return async (name = "one") =>
    untilWoken(await connect(onEnd, url + name), (content) =>
      post(url + name, {}, { channel: name, to: [`front-${name}`], content }),
    );
}

function requireDelivered(reply: string): void {
  if (!reply.includes('"status":"delivered"')) throw new Error(`Wrong reply: ${reply}`);
}

/** Two agents with a channel of their own. `back` sends and `front` receives. */
export async function enrolPair(server: TestServer, name = "one") {
  const enrol = async (agent: string) => (await server.client().call("agent_create", { name: agent })).token;
  const [back, front] = [await enrol(`back-${name}`), await enrol(`front-${name}`)];
  const message = (content: string) => ({ channel: name, to: [`front-${name}`], content });
  const overMcp = {
    ...bearer(back),
    accept: "application/json, text/event-stream",
    "mcp-protocol-version": "2025-11-25",
  };
  return {
    back,
    front,
    listen: (onEnd: OnEnd) => connect(onEnd, `${server.url}/api/listen`, bearer(front)),
    sendOverRest: async (content: string) =>
      requireDelivered(await post(`${server.url}/api/agent/send`, bearer(back), message(content))),
    sendOverMcp: async (content: string) => {
      const params = { name: "agent_send", arguments: message(content) };
      const request = { jsonrpc: "2.0", id: count, method: "tools/call", params };
      requireDelivered(await post(`${server.url}/mcp`, overMcp, request));
    },
  };
}
