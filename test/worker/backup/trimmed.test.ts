import { afterAll, expect, test } from "vitest";
import { days, newShop, trim } from "../storage/setup.ts";
import { advanceClock, resetClock } from "../support/clock.ts";
import { backUp, restorer } from "./transfer.ts";

afterAll(resetClock);

test("trimmed chains are carried and verify, also from a release whose tables had fewer columns", async () => {
  const { owner, grant } = await newShop({ audit_retention: "7d", mandate_retention: "7d" });
  await owner.call("mandate_revoke", { mandate_id: (await grant()).uid });
  await owner.call("message_post", { channel: "team", content: "old" });
  advanceClock(8 * days);
  await trim(owner);
  const { items: before } = await owner.call("audit_verify", {});
  expect(before.filter(({ trimmed }) => trimmed).length).toBeGreaterThan(1);

  const backup = await backUp(owner);
  const older = backup.parts.map((part) =>
    "table" in part && part.table === "chains"
      ? { ...part, columns: ["chain"], rows: part.rows.map((row) => row.slice(0, 1)) }
      : part,
  );
  const { items: after } = await (await restorer(backup).restore(older)).call("audit_verify", {});
  const outline = (verdicts: typeof before) =>
    verdicts.map(({ chain, ok, trimmed }) => ({ chain, ok, trimmed }));
  expect(outline(after)).toEqual(outline(before));
  expect(after.filter(({ ok }) => !ok)).toEqual([]);
});
