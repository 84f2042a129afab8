import { and, eq, lte } from "drizzle-orm";
import { d1 } from "../kernel/d1.ts";
import type { Env } from "../kernel/env.ts";
import type { Reader, Tx } from "../kernel/transaction.ts";
import { type Site, announceUnclaimed } from "./announcements.ts";
import { type WebhookRow, webhooks } from "./d1-tables.ts";
import { newsPageSize, readNews, storeNews } from "./news.ts";
import { type Endpoint, post } from "./post.ts";
import * as queue from "./queue.ts";
import { watchedWork } from "./tables.ts";
import { deliveryId, standingOf } from "./views.ts";

/** Keeps one alarm well inside its time limit, even if every attempt times out. */
const sendsPerTurn = 25;

/** The object, as work that spans several transactions sees it. */
export interface Store {
  env: Env;
  workspace: string;
  objectId: string;
  read<Value>(read: (reader: Reader) => Value): Promise<Value>;
  change(change: (tx: Tx) => void): Promise<void>;
  endpointOf(row: WebhookRow): Promise<Endpoint>;
}

export function siteOf({ env, workspace }: Store, row: WebhookRow): Site {
  return { env, workspace, linkBase: row.settings.link_base };
}

export async function attempt(store: Store, row: WebhookRow, { n, event }: queue.DeliveryRow): Promise<void> {
  const answer = await post(store.env, await store.endpointOf(row), deliveryId(store, n), event);
  await store.change((tx) => queue.recordAttempt(tx, n, answer, Math.random()));
}

async function catchUp(store: Store, row: WebhookRow, cursor: number, wakesRead: number): Promise<void> {
  const news = await readNews(siteOf(store, row), row, cursor);
  await store.change((tx) => {
    storeNews(tx, news);
    if (news.length < newsPageSize) queue.setStanding(tx, { wakesRead });
  });
}

async function checkWatchedWork(store: Store, row: WebhookRow): Promise<void> {
  const due = await store.read(({ db, now }) =>
    db.select().from(watchedWork).where(lte(watchedWork.dueAt, now)).limit(newsPageSize).all(),
  );
  for (const { itemId } of due) {
    const announcement = await announceUnclaimed(siteOf(store, row), itemId);
    await store.change((tx) => {
      if (announcement) queue.enqueue(tx, announcement);
      tx.db.delete(watchedWork).where(eq(watchedWork.itemId, itemId)).run();
    });
  }
}

async function sendDue(store: Store, row: WebhookRow): Promise<void> {
  await store.change(queue.sweep);
  for (let sent = 0; sent < sendsPerTurn; sent++) {
    const delivery = await store.read(queue.nextToSend);
    if (!delivery) return;
    await attempt(store, row, delivery);
  }
}

/** Queues a page of news and sends what is due. What it leaves undone is due at once. */
export async function takeTurn(store: Store): Promise<void> {
  const { cursor, wakes, wakesRead } = await store.read(standingOf);
  if (wakes === wakesRead && (await store.read(queue.nextDueAt)) > Date.now()) return;
  const isThis = and(eq(webhooks.workspace, store.workspace), eq(webhooks.id, store.objectId));
  const row = await d1(store.env).select().from(webhooks).where(isThis).get();
  if (!row) {
    // Either it has been removed, or it is about to be made and nothing so far concerns it.
    return store.change((tx) => {
      queue.forget(tx);
      queue.setStanding(tx, { wakesRead: wakes });
    });
  }
  try {
    if (wakes > wakesRead) await catchUp(store, row, cursor, wakes);
    await checkWatchedWork(store, row);
  } finally {
    await sendDue(store, row);
  }
}
