import { expect, test } from "vitest";
import { inTurn } from "../../../worker/messaging/in-turn.ts";

test("sixteen sends run at once, the rest follow, and one whose caller left is never made", async () => {
  const begun: number[] = [];
  const gate = Promise.withResolvers<void>();
  const callers = Array.from({ length: 20 }, () => new AbortController());
  const sends = callers.map(({ signal }, n) =>
    inTurn({ workspace: "in-turn", signal }, async () => {
      begun.push(n);
      await gate.promise;
      if (n === 0) throw new Error("A failure frees its place too.");
    }),
  );
  callers[17]!.abort();
  await expect(sends[17]).rejects.toMatchObject({ code: "call_cancelled" });
  expect(begun).toHaveLength(16);
  gate.resolve();
  await Promise.allSettled(sends);
  expect(begun.sort((a, b) => a - b)).toEqual([...callers.keys()].filter((n) => n !== 17));
});
