import { index, integer, sqliteTable, text } from "drizzle-orm/sqlite-core";
import type { UpstreamHealth } from "../../core/contract/records/tool.ts";
import type { StoredRequest } from "../../core/mandates/approval.ts";
import type { MandateDraft } from "../../core/mandates/grant.ts";
import type { StoredMandate } from "../../core/mandates/status.ts";

export const mandates = sqliteTable(
  "mandates",
  {
    /** Counts up from 1, so the highest is the size of the tree. */
    position: integer().primaryKey(),
    uid: text().notNull().unique(),
    id: text().notNull(),
    /** Its parent, or the mandate that asked a person for it. */
    holderUid: text(),
    mandate: text({ mode: "json" }).$type<StoredMandate>().notNull(),
  },
  (table) => [index("mandates_holder").on(table.holderUid), index("mandates_id").on(table.id)],
);

export const requests = sqliteTable(
  "requests",
  {
    position: integer().primaryKey(),
    id: text().notNull().unique(),
    mandateUid: text().notNull(),
    /** The hash of its arguments; `*` once it is widened. */
    binding: text().notNull(),
    state: text({ enum: ["pending", "usable", "over"] }).notNull(),
    request: text({ mode: "json" }).$type<StoredRequest>().notNull(),
    /** What approving a `grant` makes. */
    draft: text({ mode: "json" }).$type<MandateDraft>(),
  },
  (table) => [
    index("requests_state").on(table.mandateUid, table.state),
    index("requests_binding").on(table.mandateUid, table.binding),
  ],
);

/** Calls that a local process was admitted to make, until it reports their end. */
export const localCalls = sqliteTable("local_calls", {
  id: text().primaryKey(),
  mandateUid: text().notNull(),
});

/** What the gateway has learnt of each profile's HTTP upstream. */
export const upstreams = sqliteTable("upstreams", {
  profile: text().primaryKey(),
  /** Of the profile's revision and its secrets' versions. */
  fingerprint: text().notNull(),
  session: text({ mode: "json" }).$type<{ revision: string; id?: string | undefined }>(),
  /** The tools, redacted, as JSON that only the Worker reads. */
  catalogue: text(),
  health: text({ mode: "json" }).$type<UpstreamHealth>(),
});
