import { eq, max, sql } from "drizzle-orm";
import { isoTime } from "../../core/duration.ts";
import { nameKey } from "../../core/messaging/names.ts";
import type { Tx } from "../kernel/transaction.ts";
import { requireThread, updateThread } from "./conversations.ts";
import type { Wake } from "./deliveries.ts";
import { admit } from "./membership.ts";
import { type MessageRow, toDelivered } from "./message-records.ts";
import { members, messages, receipts, tallies } from "./tables.ts";
import { addCounts, pushTallies, tallyKey } from "./tallies.ts";

/** Gives a message its place in the channel and makes it unread for every other member. */
export function deliver(tx: Tx, waiting: MessageRow): MessageRow & { version: number } {
  const { db } = tx;
  const { conversation, body } = waiting;
  // Only now, so that a tag in a held message tells its agent nothing.
  for (const name of body.to) admit(tx, name);

  const seq =
    (db
      .select({ seq: max(messages.seq) })
      .from(messages)
      .get()?.seq ?? 0) + 1;
  const at = isoTime(tx.now);
  const message = toDelivered(tx, { ...waiting, seq });
  const payload = { ...message, ...waiting.decided };
  const version = tx.record({ type: "message.delivered", subject: message.conversation, payload }).seq;
  const delivered = { status: "delivered", seq, version, deliveredAt: at } as const;
  db.update(messages).set(delivered).where(eq(messages.n, waiting.n)).run();
  const thread = requireThread(tx, conversation);
  updateThread(tx, thread, { messages: thread.messages + 1, lastMessageAt: at });

  // Two statements, however many members there are. The columns are in their tables' order.
  const tagged = body.to.map(nameKey);
  const addressed = sql`agent in (select value from json_each(${JSON.stringify(tagged)}))`;
  const recipients = sql`from ${members} where present and agent is not ${waiting.agent}`;
  db.insert(receipts)
    .select(sql`select ${seq}, agent, ${conversation}, ${version}, ${addressed}, null ${recipients}`)
    .run();
  const counted = db
    .insert(tallies)
    .select(sql`select ${conversation}, agent, 1, ${addressed}, 0, ${version}, false ${recipients}`)
    .onConflictDoUpdate({ target: tallyKey, set: addCounts })
    .returning()
    .all();

  const { id, channel, from } = message;
  const notice: Wake = {
    kind: "message",
    id,
    channel,
    conversation: message.conversation,
    from,
    preview: waiting.preview,
    at,
  };
  pushTallies(
    tx,
    counted,
    version,
    body.wake ? { notice, addressed: (agent) => tagged.includes(agent) } : undefined,
  );
  return { ...waiting, ...delivered };
}
