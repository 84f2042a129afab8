import { and, eq, gt, inArray } from "drizzle-orm";
import type { FeedEvent } from "../../core/contract/records/audit.ts";
import { durationMs } from "../../core/duration.ts";
import { auditSources, auditTypesFor, erasure } from "../../core/webhooks/subscriptions.ts";
import { auditEvents } from "../kernel/d1-tables.ts";
import { d1 } from "../kernel/d1.ts";
import { toFeedEvent } from "../kernel/feed-event.ts";
import type { Tx } from "../kernel/transaction.ts";
import { type Announcement, type Site, announce } from "./announcements.ts";
import type { WebhookRow } from "./d1-tables.ts";
import { enqueue, setStanding } from "./queue.ts";
import { deliveries, watchedWork } from "./tables.ts";

export const newsPageSize = 25;

export interface News {
  source: FeedEvent;
  announcement?: Announcement;
  watchUntil?: number;
}

/** The next audit events that matter to this webhook, each with what it announces. */
export async function readNews(site: Site, row: WebhookRow, after: number): Promise<News[]> {
  const { events, unclaimed_after } = row.settings;
  const { workspace, cursor, type } = auditEvents;
  const isNew = gt(cursor, Math.max(after, row.startsAfter));
  const rows = await d1(site.env)
    .select()
    .from(auditEvents)
    .where(and(eq(workspace, site.workspace), isNew, inArray(type, auditTypesFor(events))))
    .orderBy(cursor)
    .limit(newsPageSize);
  return Promise.all(
    rows.map(toFeedEvent).map(async (source) => {
      const taken = events.filter((event) => auditSources[event].includes(source.type));
      const now = taken.find((event) => event !== "work.unclaimed");
      const watchUntil = Date.parse(source.at) + durationMs(unclaimed_after);
      return {
        source,
        announcement: now && (await announce(site, now, source)),
        ...(taken.includes("work.unclaimed") && { watchUntil }),
      };
    }),
  );
}

/** The deliveries and the cursor commit together, so no event is lost or queued twice. */
export function storeNews(tx: Tx, news: News[]): void {
  for (const { source, announcement, watchUntil: dueAt } of news) {
    if (source.type === erasure) tx.db.delete(deliveries).where(eq(deliveries.chain, source.chain)).run();
    if (announcement) enqueue(tx, announcement);
    if (dueAt)
      tx.db.insert(watchedWork).values({ itemId: source.subject, dueAt }).onConflictDoNothing().run();
    setStanding(tx, { cursor: source.cursor });
  }
}
