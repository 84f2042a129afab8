import type { TestServer } from "../../support/server.ts";
import type { OnEnd } from "../case.ts";
import { bearer, callerOf } from "../product.ts";
import { connect } from "./send.ts";

/** Starts an agent waiting. `woken` gives what it was told. */
type Wait = (server: TestServer, token: string, onEnd: OnEnd) => Promise<{ woken: Promise<string> }>;

export const listen: Wait = async (server, token, onEnd) => {
  const socket = await connect(onEnd, `${server.url}/api/listen`, bearer(token));
  const woken = new Promise<string>((resolve, reject) => {
    socket.on("message", (data: Buffer) => data.includes('"notices"') && resolve(data.toString()));
    socket.on("close", (code) => reject(new Error(`A listener was closed with ${code}.`)));
  });
  return { woken };
};

export const longPoll: Wait = async (server, token) => {
  const call = callerOf(server, token);
  async function wait(): Promise<string> {
    const reply = await call("agent_wait", { timeout_ms: 55_000 }).catch((error: Error) => {
      // An overloaded server asks for another try. That shows in the figures, as requests to objects.
      if (!error.message.includes("snapshot_stale")) throw error;
      return { timed_out: true };
    });
    return reply.timed_out ? wait() : JSON.stringify(reply.items);
  }
  // A wait does not say when it has begun, so this call's answer paces the arrivals.
  await call("agent_inbox", {});
  return { woken: wait() };
};
