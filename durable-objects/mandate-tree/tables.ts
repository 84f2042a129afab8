import { index, sqliteTable, text } from "drizzle-orm/sqlite-core";

export const mandates = sqliteTable("mandates", { uid: text().primaryKey() }, (t) => [index("m").on(t.uid)]);
