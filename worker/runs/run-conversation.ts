import { SwitchboardError, unwrap } from "../../core/contract/errors/index.ts";
import type { RunPlace } from "../../core/contract/records/work.ts";
import { dmPair } from "../../core/messaging/names.ts";
import { standingCredential } from "../auth/credentials.ts";
import type { Context, Handler } from "../context.ts";
import { unlessFrozen } from "../freeze/guard.ts";
import { channelNamed } from "../messaging/reach.ts";
import { sendMessage } from "../messaging/send.ts";
import { Snapshot } from "../snapshot.ts";
import { askOwner, callerOf } from "./locate.ts";

export async function openRunConversation(
  context: Context,
  name: string | undefined,
  title: string,
): Promise<Pick<RunPlace, "channel" | "conversation">> {
  if (name === undefined) return { channel: null, conversation: null };
  if (dmPair(name)) throw new SwitchboardError("dm_fixed", "A run cannot talk in a DM. Name a channel.");
  const { channel, conversation } = await unlessFrozen(context, (call) =>
    channelNamed(context, name).startConversation(call(), { name }, { title }),
  );
  return { channel, conversation };
}

/**
 * An agent speaks as itself, with its own token or its work item's. A key chooses whom it claims for, so
 * that name gets the role added, which no enrolled agent's name can have.
 */
export const postToRun: Handler<"work_post"> = async (context, { work_item_id, ...message }) => {
  const { channel, conversation, holder, role_key } = await askOwner(
    context,
    "item",
    work_item_id,
    async (run, item) => unwrap(await run.held(callerOf(context, "work_post"), item)),
  );
  if (!channel || !conversation || !holder) throw new SwitchboardError("run.no_conversation");
  const { workspace, env } = context;
  const claimant = await standingCredential(new Snapshot(env, workspace), holder.credential);
  const name = claimant.kind === "agent" ? claimant.name : `${holder.identity} (${role_key})`;
  const principal =
    claimant.kind === "agent" ? claimant : { kind: "mandate" as const, workspace, id: claimant.id, name };
  const speaker = { ...context, principal, actor: { ...context.actor, name } };
  return sendMessage(speaker, { ...message, channel, conversation });
};
