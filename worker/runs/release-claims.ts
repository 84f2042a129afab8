import { and, eq, sql } from "drizzle-orm";
import { parseId } from "../../core/contract/ids.ts";
import type { Caller } from "../../core/harness/run/access.ts";
import { unwrap } from "../../core/contract/errors/index.ts";
import type { Stub } from "../../durable-objects/kernel/env.ts";
import type { HarnessRun } from "../../durable-objects/harness-run/harness-run.ts";
import { d1 } from "../../durable-objects/kernel/d1.ts";
import { mandateIndex as index } from "../../durable-objects/mandate-tree/d1-tables.ts";
import type { Context } from "../context.ts";
import { runOf } from "./locate.ts";

interface Claim {
  run: Stub<HarnessRun>;
  item: number;
}

/** Only work that carries authority: its mandate's token outlasts any change to the credential that fetched it. */
async function claimsOf(context: Context, credentialId: string): Promise<Claim[]> {
  const isHeld = sql`${index.mandate} ->> '$.work.holder.id' = ${credentialId}`;
  const rows = await d1(context.env)
    .select({ mandate: index.mandate })
    .from(index)
    .where(and(eq(index.workspace, context.workspace), eq(index.isOpen, true), isHeld));
  return rows.flatMap(({ mandate: { work } }) =>
    work ? { run: runOf(context, work.runId), item: Number(parseId(work.workItemId)?.local) } : [],
  );
}

async function release({ actor }: Context, { run, item }: Claim, reason: string): Promise<void> {
  // As a person, whom no tools policy binds.
  const caller: Caller = { kind: "person", id: actor.id, name: actor.name, call: "work_release" };
  const result = await run.work({ actor }, caller, item, { type: "release", reason });
  if (result.ok || (result.code !== "work.lease_lost" && result.code !== "work.already_closed"))
    unwrap(result);
}

/** Takes work back from a revoked credential. Call it once the credential can claim no more. */
export async function releaseClaims(context: Context, credentialId: string): Promise<void> {
  const claims = await claimsOf(context, credentialId);
  await Promise.all(claims.map((claim) => release(context, claim, "its holder's credential was revoked.")));
}

/** Takes back the work that an agent's new roles do not cover. Call it once those roles are in force. */
export async function releaseLostRoles(
  context: Context,
  { id, name, roles }: Required<Pick<Caller, "id" | "name" | "roles">>,
): Promise<void> {
  const agent: Caller = { kind: "agent", id, name, roles, call: "work_release" };
  const releases = (await claimsOf(context, id)).map(async (claim) => {
    const held = await claim.run.held(agent, claim.item);
    if (!held.ok && held.code === "work.role_not_granted")
      await release(context, claim, "its holder no longer has the role.");
  });
  await Promise.all(releases);
}
