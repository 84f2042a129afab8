import { type SQL, and, desc, eq, gt, isNull, sql } from "drizzle-orm";
import { SwitchboardError } from "../../core/contract/errors/index.ts";
import { formatId } from "../../core/contract/ids.ts";
import type { OutputOf } from "../../core/contract/operations/index.ts";
import { isoTime } from "../../core/duration.ts";
import { d1 } from "../../durable-objects/kernel/d1.ts";
import { feedOf } from "../../durable-objects/kernel/env.ts";
import { type CredentialRow, credentialTag, isCredential } from "../auth/credentials.ts";
import { credentials } from "../auth/d1-tables.ts";
import { signToken } from "../auth/tokens.ts";
import { type Context, type Handler, newIdPart } from "../context.ts";
import { outlastSnapshots } from "../snapshot.ts";
import { changeWorkspace } from "../workspace/change-workspace.ts";
import { signInLinks } from "./d1-tables.ts";
import { requireLink } from "./links.ts";

export const sessionLifeMs = 14 * 86_400_000;

/** Uses a link up, in the batch that makes its session. */
export async function startSession(visitor: Context, code: string): Promise<{ token: string; next: string }> {
  const { workspace } = (await requireLink(d1(visitor.env), code)).person;
  const id = formatId("bs", newIdPart({}));
  const next = await changeWorkspace({ ...visitor, workspace }, async (db, now) => {
    const { digest, next, person } = await requireLink(db, code);
    const { name, role } = person;
    const row: CredentialRow = {
      workspace,
      id,
      kind: "session",
      name,
      grants: { kind: "session", personId: person.id, role },
      createdAt: isoTime(now),
      expiresAt: isoTime(now + sessionLifeMs),
      revokedAt: null,
    };
    const payload = { person_id: person.id, role, expires_at: row.expiresAt };
    return {
      result: next,
      event: { type: "session.started", subject: id, payload, actor: { kind: "session", id, name } },
      writes: [
        db.delete(signInLinks).where(eq(signInLinks.digest, digest)),
        db.insert(credentials).values(row),
      ],
    };
  });
  return { token: await signToken(visitor.env, { kind: "session", workspace, id }), next };
}

function sessionsOpenTo({ workspace, principal }: Context): SQL | undefined {
  const own =
    principal.kind === "session" && principal.role !== "owner"
      ? eq(sql`${credentials.grants} ->> 'personId'`, principal.personId)
      : undefined;
  return and(eq(credentials.workspace, workspace), eq(credentials.kind, "session"), own);
}

function toSession({ principal }: Context, row: CredentialRow): OutputOf<"session_end">["session"] {
  return {
    session_id: row.id,
    person: row.name,
    role: row.grants.kind === "session" ? row.grants.role : "viewer",
    current: row.id === principal.id,
    created_at: row.createdAt,
    expires_at: row.expiresAt,
  };
}

export const listSessions: Handler<"session_list"> = async (context) => {
  const { revokedAt, expiresAt, createdAt } = credentials;
  const rows = await d1(context.env)
    .select()
    .from(credentials)
    .where(and(sessionsOpenTo(context), isNull(revokedAt), gt(expiresAt, isoTime(Date.now()))))
    .orderBy(desc(createdAt));
  return { items: rows.map((row) => toSession(context, row)), next_cursor: null };
};

export const endSession: Handler<"session_end"> = async (context, { session_id }) => {
  const { env, workspace, principal } = context;
  const id = session_id === "current" ? principal.id : session_id;
  const session = await changeWorkspace(context, async (db, now) => {
    const row = await db
      .select()
      .from(credentials)
      .where(and(sessionsOpenTo(context), eq(credentials.id, id)))
      .get();
    if (!row)
      throw new SwitchboardError("session_not_found", `No session of yours has the id ${session_id}.`);
    const result = toSession(context, row);
    if (row.revokedAt) return { result };
    return {
      result,
      event: { type: "session.ended", subject: id, payload: { person: row.name } },
      writes: [
        db
          .update(credentials)
          .set({ revokedAt: isoTime(now) })
          .where(isCredential(workspace, id)),
        db.delete(signInLinks).where(and(eq(signInLinks.workspace, workspace), eq(signInLinks.madeBy, id))),
      ],
    };
  });
  await Promise.all([outlastSnapshots(), feedOf(env, workspace).closeSockets(credentialTag(id))]);
  return { session };
};
