import { hmac } from "@noble/hashes/hmac.js";
import { sha256 } from "@noble/hashes/sha2.js";
import { utf8ToBytes } from "@noble/hashes/utils.js";
import { and, eq, gt, lte } from "drizzle-orm";
import { SwitchboardError } from "../../core/contract/errors/index.ts";
import { spellId } from "../../core/contract/ids.ts";
import { sha256Hex } from "../../core/digest.ts";
import { isoTime } from "../../core/duration.ts";
import type { D1 } from "../../durable-objects/kernel/d1.ts";
import { loadKeyring } from "../auth/keyring.ts";
import { siteOrigin } from "../auth/session-cookie.ts";
import { type Context, type Handler, newIdPart } from "../context.ts";
import { changeWorkspace } from "../workspace/change-workspace.ts";
import { people } from "../workspace/d1-tables.ts";
import { signInLinks } from "./d1-tables.ts";

const linkLifeMs = 10 * 60_000;

export type Person = typeof people.$inferSelect;

async function personFor(db: D1, { workspace, principal }: Context): Promise<Person> {
  const who = principal.kind === "session" ? eq(people.id, principal.personId) : eq(people.role, "owner");
  const person = await db
    .select()
    .from(people)
    .where(and(eq(people.workspace, workspace), who))
    .orderBy(people.createdAt)
    .get();
  if (person) return person;
  if (principal.kind === "session") throw new SwitchboardError("credential_revoked");
  throw new SwitchboardError("workspace_not_found", `No workspace is named ${workspace}.`);
}

export const createSignInLink: Handler<"sign_in_link_create"> = async (context, { next }) => {
  const { workspace, principal } = context;
  const { signing } = (await loadKeyring(context.env)).current;
  // Derived from a seed, so that a replay can give the same link although no stored result holds it.
  const codeOf = (seed: string): string => spellId(hmac(sha256, signing, utf8ToBytes(`sign-in ${seed}`)));
  const { seed, ...link } = await changeWorkspace(context, async (db, now) => {
    const { id: personId, name } = await personFor(db, context);
    const result = { seed: newIdPart({}, 32), person: name, expires_at: isoTime(now + linkLifeMs) };
    const digest = sha256Hex(codeOf(result.seed));
    const row = { digest, workspace, personId, madeBy: principal.id, next, expiresAt: result.expires_at };
    return {
      result,
      event: { type: "sign_in_link.created", subject: personId, payload: { expires_at: row.expiresAt } },
      writes: [
        db.delete(signInLinks).where(lte(signInLinks.expiresAt, isoTime(now))),
        db.insert(signInLinks).values(row),
      ],
    };
  });
  return { url: `${siteOrigin(context.request)}/sign-in?code=${codeOf(seed)}`, ...link };
};

/** Reads a link that is still good, without using it up. */
export async function requireLink(
  db: D1,
  code: string,
): Promise<{ digest: string; next: string; person: Person }> {
  const { digest, next, workspace, personId, expiresAt } = signInLinks;
  const link = await db
    .select({ digest, next, person: people })
    .from(signInLinks)
    .innerJoin(people, and(eq(people.workspace, workspace), eq(people.id, personId)))
    .where(and(eq(digest, sha256Hex(code)), gt(expiresAt, isoTime(Date.now()))))
    .get();
  if (!link) throw new SwitchboardError("sign_in_link_invalid");
  return link;
}
