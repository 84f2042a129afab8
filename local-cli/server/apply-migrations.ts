import { readdirSync, readFileSync } from "node:fs";
import { join } from "node:path";
import type { Miniflare } from "miniflare";
import { SwitchboardError } from "../../core/contract/errors/index.ts";
import { workerFolder } from "./built-worker.ts";

const folder = join(workerFolder, "d1");

export function migrationNames(): string[] {
  return readdirSync(folder)
    .filter((name) => name.endsWith(".sql"))
    .toSorted();
}

/** Applies each new D1 migration with its record in one transaction, in the table that wrangler uses. */
export async function applyMigrations(miniflare: Miniflare): Promise<void> {
  const db = await miniflare.getD1Database("DB");
  await db.exec(
    "CREATE TABLE IF NOT EXISTS d1_migrations (id INTEGER PRIMARY KEY AUTOINCREMENT, name TEXT UNIQUE, " +
      "applied_at TIMESTAMP DEFAULT CURRENT_TIMESTAMP NOT NULL)",
  );
  const rows: [string][] = await db.prepare("SELECT name FROM d1_migrations").raw();
  const applied = rows.flat();
  const known = migrationNames();
  const newer = applied.find((name) => !known.includes(name));
  if (newer) {
    const cause = `This state was written by a newer Switchboard (migration ${newer}). Upgrade to open it.`;
    throw new SwitchboardError("start_failed", cause);
  }
  for (const name of known.filter((it) => !applied.includes(it))) {
    const statements = readFileSync(join(folder, name), "utf8").split("--> statement-breakpoint");
    await db.batch([
      ...statements.filter((sql) => sql.trim()).map((sql) => db.prepare(sql)),
      db.prepare("INSERT INTO d1_migrations (name) VALUES (?)").bind(name),
    ]);
  }
}
