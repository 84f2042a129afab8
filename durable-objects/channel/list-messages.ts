import { and, desc, eq, lt } from "drizzle-orm";
import { byteLength } from "../../core/contract/enforce-limit.ts";
import type { Message } from "../../core/contract/records/messaging.ts";
import type { Reader } from "../kernel/transaction.ts";
import { isHeld, requireThread } from "./conversations.ts";
import { requireMessage, toMessage } from "./message-records.ts";
import { messages } from "./tables.ts";

export interface MessageQuery {
  status: Message["status"] | undefined;
  before: number | undefined;
  limit: number;
}

const pageBytes = 1024 * 1024;

/** For people: every message of a conversation, last sent first. */
export function listMessages(
  reader: Reader,
  conversation: number,
  { status, before, limit }: MessageQuery,
): { items: Message[]; more: boolean } {
  requireThread(reader, conversation);
  const matching = and(
    eq(messages.conversation, conversation),
    status === "pending" ? isHeld : status && eq(messages.status, status),
    before === undefined ? undefined : lt(messages.n, before),
  );
  const rows = reader.db
    .select({ n: messages.n })
    .from(messages)
    .where(matching)
    .orderBy(desc(messages.n))
    .limit(limit + 1)
    .all();
  const items: Message[] = [];
  let bytes = 0;
  for (const { n } of rows.slice(0, limit)) {
    if (bytes >= pageBytes) break;
    const item = toMessage(reader, requireMessage(reader, n));
    items.push(item);
    bytes += byteLength(JSON.stringify(item));
  }
  return { items, more: rows.length > items.length };
}
