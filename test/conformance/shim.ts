import { request as send } from "node:http";
import { pipeline } from "node:stream";
import { listen } from "../fixtures/http-server.ts";

/**
 * The suite cannot send a credential, so this proxy adds `Authorization`. It reads no body and changes nothing else,
 * in either direction: `Host` and `Origin` arrive as the suite wrote them.
 */
export function startShim(serverUrl: string, token: string) {
  const { hostname, port } = new URL(serverUrl);
  return listen((request, response) => {
    const headers = [...request.rawHeaders, "Authorization", `Bearer ${token}`];
    const options = { hostname, port, method: request.method, path: request.url, headers, agent: false };
    const onward = send(options, (reply) => {
      response.writeHead(reply.statusCode ?? 502, reply.rawHeaders).flushHeaders();
      pipeline(reply, response, () => {});
    });
    onward.on("error", () => response.destroy());
    response.on("close", () => onward.destroy());
    request.pipe(onward);
  });
}
