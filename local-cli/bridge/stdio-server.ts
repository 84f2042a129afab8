import type { Duplex } from "node:stream";
import { type Progress, Server } from "@modelcontextprotocol/server";
import { serveStdio, StdioServerTransport } from "@modelcontextprotocol/server/stdio";
import { limits } from "../../core/contract/limits.ts";
import { version } from "../../package.json";
import { printNotice } from "../output/print.ts";
import type { Bridge } from "./bridge.ts";

type Served = Pick<Bridge, "listTools" | "callTool" | "outputSchemaOf">;

/** The bridge's end of the client's connection, in whichever revision the client opens with. */
export class StdioServer {
  /** Set once the client has listed tools. Until then there is nothing to correct. */
  #listener: Server | undefined;
  readonly #calls = new Set<Promise<unknown>>();

  announce(): void {
    this.#listener?.sendToolListChanged().catch(() => {});
  }

  /** Resolves when the client or `stop` has ended the connection, and its calls have been wound up. */
  async serve(bridge: Served, instructions: string, stop: AbortSignal, over?: Duplex): Promise<void> {
    // Above the gateway's limit, so that a call past it is refused by name and the connection lives on.
    const maxBufferSize = 4 * limits.gateway_request_bytes;
    const transport = new StdioServerTransport(over ?? process.stdin, over ?? process.stdout, {
      maxBufferSize,
    });
    const onerror = (error: Error) => printNotice(`switchboard mcp: ${error.message}`);
    const handle = serveStdio(() => this.#build(bridge, instructions), { transport, onerror });
    await new Promise<void>((resolve) => {
      const closeServer = transport.onclose;
      transport.onclose = () => {
        closeServer?.();
        resolve();
      };
      stop.addEventListener("abort", () => resolve());
    });
    await handle.close();
  }

  /** Resolves when no call is under way. */
  async idle(): Promise<void> {
    await Promise.allSettled(this.#calls);
  }

  #build(bridge: Served, instructions: string): Server {
    const server = new Server(
      { name: "switchboard", title: "Switchboard", version },
      { capabilities: { tools: { listChanged: true } }, instructions },
    );
    server.setRequestHandler("tools/list", async () => {
      this.#listener = server;
      return { tools: await bridge.listTools() };
    });
    server.setRequestHandler("tools/call", async ({ params: { name, arguments: args = {} } }, { mcpReq }) => {
      const progressToken = mcpReq._meta?.progressToken;
      const tell = (progress: Progress): void => {
        const params = { ...progress, progressToken };
        mcpReq.notify({ method: "notifications/progress", params }).catch(() => {});
      };
      const onProgress = progressToken === undefined ? undefined : tell;
      const call = bridge.callTool({ name, arguments: args, signal: mcpReq.signal, onProgress });
      this.#calls.add(call);
      const result = await call.finally(() => this.#calls.delete(call));
      // Older revisions need `structuredContent` to be an object.
      return server.projectCallToolResult(result, bridge.outputSchemaOf(name));
    });
    return server;
  }
}
