import { hasCode, SwitchboardError } from "../../core/contract/errors/index.ts";
import { shellLine } from "../../core/shell-words.ts";
import { relayConnection } from "../agents/agent-connection.ts";
import { readAgentToken, saveAgentToken } from "../agents/tokens.ts";
import { connect } from "../connection/connect.ts";

interface Enrolment {
  agent: string;
  relay?: string;
  force?: boolean;
}

async function standingOf(
  url: string,
  token: string | undefined,
  agent: string,
): Promise<"works" | "revoked" | "none"> {
  if (!token) return "none";
  try {
    const { kind, name } = await connect({ url, token, stored: false }).call("whoami", {});
    return kind === "agent" && name.toLowerCase() === agent.toLowerCase() ? "works" : "none";
  } catch (error) {
    if (hasCode(error, "credential_revoked")) return "revoked";
    if (hasCode(error, "invalid_token")) return "none";
    throw error;
  }
}

/** Leaves a working token for the agent in tokens.json, enrolling it if need be. Returns where it is good. */
export async function ensureEnrolled(
  configDir: string,
  { agent, relay, force }: Enrolment,
): Promise<{ url: string; enrolled: boolean }> {
  const connection = relayConnection(configDir, relay);
  const { url, token } = connection;
  const saved = await standingOf(url, readAgentToken(configDir, agent, url)?.token, agent);
  if (saved === "works") return { url, enrolled: false };
  if (!token) {
    throw new SwitchboardError("unauthenticated", `This machine has no credential for ${url}.`, {
      nextActions: [
        `Where the control plane is administered, run: ${shellLine("switchboard", "agents", "add", agent)}`,
        "Repeat this command with SWITCHBOARD_TOKEN set to the token that it prints.",
      ],
    });
  }
  if ((await standingOf(url, token, agent)) === "works") {
    await saveAgentToken(configDir, agent, { url, token });
    return { url, enrolled: false };
  }
  if (saved === "revoked" && !force) {
    throw new SwitchboardError("credential_revoked", `The token of ${agent} was revoked.`, {
      nextActions: ["A person who wants the agent back can repeat this command with --force."],
    });
  }
  try {
    const made = await connect(connection).call("agent_create", { name: agent, replace: force });
    await saveAgentToken(configDir, agent, { url, token: made.token });
    return { url, enrolled: true };
  } catch (error) {
    if (!hasCode(error, "name_taken")) throw error;
    throw new SwitchboardError(
      "name_taken",
      `An agent named ${agent} exists, and its token is not on this machine.`,
      {
        nextActions: [
          "Choose another name, or take this one over with --force, which revokes its present token.",
        ],
      },
    );
  }
}
