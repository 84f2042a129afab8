import { and, desc, eq } from "drizzle-orm";
import type { SentMessage, VerdictNotice } from "../../core/contract/records/messaging.ts";
import type { Reader, Tx } from "../kernel/transaction.ts";
import { toSent } from "./message-records.ts";
import { messages, verdicts } from "./tables.ts";
import { type Tally, untoldVerdicts } from "./tallies.ts";

const sentLookBack = 20;

/** Hands over up to `limit` untold verdicts, and lowers `tally` by them. */
export function takeVerdicts({ db }: Tx, tally: Tally, limit: number): VerdictNotice[] {
  if (tally.verdicts === 0) return [];
  const own = untoldVerdicts(tally.agent, tally.conversation);
  return db
    .select()
    .from(verdicts)
    .where(own)
    .orderBy(verdicts.version)
    .limit(limit)
    .all()
    .map(({ version, notice }) => {
      db.delete(verdicts)
        .where(and(own, eq(verdicts.version, version)))
        .run();
      const counted = Number(notice.status === "rejected");
      Object.assign(tally, {
        verdicts: tally.verdicts - 1,
        unread: tally.unread - counted,
        mentions: tally.mentions - counted,
      });
      return notice;
    });
}

/** Those of an agent's latest messages that are held, rejected or not yet read by all. */
export function outstanding(reader: Reader, agent: string, thread: number | undefined): SentMessage[] {
  const { n, conversation, seq, status, heldBy, decided, preview } = messages;
  const own = reader.db
    .select({ n, conversation, seq, status, heldBy, decided, preview })
    .from(messages)
    .where(eq(messages.agent, agent));
  return own
    .orderBy(desc(n))
    .limit(sentLookBack)
    .all()
    .reverse()
    .filter((row) => thread === undefined || row.conversation === thread)
    .map((row) => toSent(reader, row))
    .filter((sent) => sent.status !== "delivered" || sent.unread_by.length > 0);
}
