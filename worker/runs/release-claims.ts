import { and, eq, sql } from "drizzle-orm";
import { parseId } from "../../core/contract/ids.ts";
import type { Caller } from "../../core/harness/run/access.ts";
import { unwrap } from "../../core/contract/errors/index.ts";
import { d1 } from "../../durable-objects/kernel/d1.ts";
import { mandateIndex as index } from "../../durable-objects/mandate-tree/d1-tables.ts";
import type { Context } from "../context.ts";
import { runOf } from "./locate.ts";

/**
 * Takes back the work that carries authority from a revoked credential, which may have fetched the mandates'
 * tokens. Call it once the credential can claim no more.
 */
export async function releaseClaims(context: Context, credentialId: string): Promise<void> {
  const { env, workspace, actor } = context;
  const isHeld = sql`${index.mandate} ->> '$.work.holder.id' = ${credentialId}`;
  const rows = await d1(env)
    .select({ mandate: index.mandate })
    .from(index)
    .where(and(eq(index.workspace, workspace), eq(index.isOpen, true), isHeld));
  // As a person, whom no tools policy binds.
  const caller: Caller = { kind: "person", id: actor.id, name: actor.name, call: "work_release" };
  const release = { type: "release", reason: "its holder's credential was revoked." } as const;
  const releases = rows.flatMap(({ mandate: { work } }) =>
    work
      ? runOf(context, work.runId).work({ actor }, caller, Number(parseId(work.workItemId)?.local), release)
      : [],
  );
  for (const result of await Promise.all(releases)) {
    if (result.ok || (result.code !== "work.lease_lost" && result.code !== "work.already_closed"))
      unwrap(result);
  }
}
