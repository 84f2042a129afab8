import { chosenRelay, relayConnection } from "../agents/agent-connection.ts";
import { readAgentToken } from "../agents/tokens.ts";
import { connect } from "../connection/connect.ts";
import type { Connection } from "../connection/connection.ts";
import type { Context } from "../context.ts";
import { installedAgents } from "./checks.ts";

/** Points the checks at `--relay`, or at the installed agent's control plane, where this machine may have no key. */
export function doctorContext(context: Context, relayFlag: string | undefined): Context {
  const [install] = installedAgents(context);
  const relay = chosenRelay(relayFlag) ?? install?.relay;
  if (!relay) return context;
  const connection = (): Connection => {
    const own = relayConnection(context.configDir, relay);
    const token = own.token ?? (install && readAgentToken(context.configDir, install.agent, relay)?.token);
    return { ...own, token };
  };
  return { ...context, connection, client: () => connect(connection()) };
}
