import { type SQL, and, eq, sql } from "drizzle-orm";
import { SwitchboardError } from "../../core/contract/errors/index.ts";
import type { Principal } from "../../core/contract/principal.ts";
import { isoTime } from "../../core/duration.ts";
import { d1 } from "../../durable-objects/kernel/d1.ts";
import { feedOf } from "../../durable-objects/kernel/env.ts";
import { expiryTag } from "../../durable-objects/kernel/socket-object.ts";
import type { Context } from "../context.ts";
import { type Snapshot, outlastSnapshots, snapshotSource } from "../snapshot.ts";
import { credentials } from "./d1-tables.ts";

export type CredentialRow = typeof credentials.$inferSelect;

export function isCredential(workspace: string, id: string): SQL | undefined {
  return and(eq(credentials.workspace, workspace), eq(credentials.id, id));
}

/** A person's sessions and keys. */
export function belongsTo(personId: string): SQL {
  return eq(sql`${credentials.grants} ->> 'personId'`, personId);
}

/** The credentials that a caller may list and end: a person below an owner has only their own. */
export function managedBy({ workspace, principal }: Context): SQL | undefined {
  const isConfined = principal.kind === "session" && principal.role !== "owner";
  return and(eq(credentials.workspace, workspace), isConfined ? belongsTo(principal.personId) : undefined);
}

const credentialSource = snapshotSource((env, workspace, id) =>
  d1(env).select().from(credentials).where(isCredential(workspace, id)).get(),
);

/** The holder of a key, session or agent token, as the snapshot has it. */
export async function standingCredential(snapshot: Snapshot, id: string): Promise<Principal> {
  const row = await snapshot.read(credentialSource, id);
  if (!row || row.revokedAt || (row.expiresAt && row.expiresAt <= isoTime(Date.now()))) {
    throw new SwitchboardError("credential_revoked");
  }
  return { workspace: row.workspace, id, name: row.name, ...row.grants };
}

/** Tags a socket with its credential, so that revoking the credential can close it. */
export function credentialTag(id: string): string {
  return `credential:${id}`;
}

/** Call after revoking or narrowing keys or sessions: it closes their sockets, and waits until that holds. */
export async function outlastCredentials({ env, workspace }: Context, ids: string[]): Promise<void> {
  const feed = feedOf(env, workspace);
  await Promise.all([outlastSnapshots(), ...ids.map((id) => feed.closeSockets(credentialTag(id)))]);
}

/** For a socket that a browser session may hold, since a session also ends by itself. */
export async function expiryTags(snapshot: Snapshot, id: string): Promise<string[]> {
  const expiresAt = (await snapshot.read(credentialSource, id))?.expiresAt;
  return expiresAt ? [expiryTag(expiresAt)] : [];
}
