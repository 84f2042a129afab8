import { eq } from "drizzle-orm";
import { formatId } from "../../core/contract/ids.ts";
import { scopes } from "../../core/contract/principal.ts";
import { isoTime } from "../../core/duration.ts";
import { chains } from "../../durable-objects/kernel/d1-tables.ts";
import type { D1Write } from "../../durable-objects/kernel/d1.ts";
import { credentials } from "../auth/d1-tables.ts";
import { type Handler, newIdPart } from "../context.ts";
import { changeWorkspace, workspaceChain } from "./change-workspace.ts";
import { people, workspaces } from "./d1-tables.ts";
import { findKey, newKeyRow, toKey, withToken } from "./keys.ts";

export const bootstrapWorkspace: Handler<"workspace_bootstrap"> = async (context, input) => {
  const { workspace } = context;
  const key = await changeWorkspace(context, async (db, now) => {
    const row = newKeyRow(workspace, input.key_name, { kind: "key", scopes: [...scopes] }, now);
    if (await findKey(db, workspace, row.name)) row.name = `${row.name} (${row.id})`;
    const writes: D1Write[] = [db.insert(credentials).values(row)];
    const exists = await db.select().from(workspaces).where(eq(workspaces.name, workspace)).get();
    if (!exists) {
      const createdAt = isoTime(now);
      const id = formatId("p", newIdPart({}));
      writes.push(
        db.insert(workspaces).values({ name: workspace, createdAt }),
        db.insert(chains).values({ workspace, chain: workspaceChain }),
        db.insert(people).values({ workspace, id, name: "Owner", role: "owner", createdAt }),
      );
    }
    const event = {
      type: exists ? "key.created" : "workspace.created",
      subject: row.id,
      payload: toKey(row),
    };
    return { result: toKey(row), event, writes };
  });
  return { workspace, ...(await withToken(context, key)) };
};
