import { request as send } from "node:http";
import { pipeline } from "node:stream";
import { listen } from "../fixtures/http-server.ts";

/** One request, and as much of its reply as has come. */
export interface Passage {
  at: number;
  request: string;
  reply: string;
}

/**
 * The suite cannot send a credential, so this proxy adds `Authorization`. It keeps a copy of each body and changes
 * nothing else, in either direction: `Host` and `Origin` arrive as the suite wrote them.
 */
export async function startShim(serverUrl: string, token: string) {
  const { hostname, port } = new URL(serverUrl);
  const passages: Passage[] = [];
  const listener = await listen((request, response) => {
    const passage = { at: Date.now(), request: "", reply: "" };
    passages.push(passage);
    const headers = [...request.rawHeaders, "Authorization", `Bearer ${token}`];
    const options = { hostname, port, method: request.method, path: request.url, headers, agent: false };
    const onward = send(options, (reply) => {
      response.writeHead(reply.statusCode ?? 502, reply.rawHeaders).flushHeaders();
      reply.on("data", (chunk) => (passage.reply += chunk));
      pipeline(reply, response, () => {});
    });
    onward.on("error", () => response.destroy());
    response.on("close", () => onward.destroy());
    request.on("data", (chunk) => (passage.request += chunk)).pipe(onward);
  });
  return { ...listener, passages };
}
