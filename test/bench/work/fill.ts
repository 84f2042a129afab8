import assert from "node:assert/strict";
import type { Bench } from "../case.ts";
import { many } from "../many.ts";
import { startMetered } from "../meter/meter.ts";
import { callerOf } from "../product.ts";
import { prepareCalls, repo } from "./call.ts";
import { enrolPair } from "./send.ts";

interface Sizes {
  mandates: number;
  calls: number;
  messages: number;
}

const perBatch = 200;
const mandatesPerRoot = 50;

/**
 * One workspace, filled through the product's own code, and the operations on it. All of the data lies where those
 * operations look: the mandates in one repo and nearly all in one tree, the calls under one mandate, and the
 * messages in one conversation, where the last tenth of them are still unread.
 */
export async function fill({ onEnd, progress }: Bench, upstream: string, sizes: Sizes) {
  const { server, meter } = await startMetered(onEnd);
  const admin = callerOf(server);
  async function repeat(method: string, count: number, once: (done: number) => Promise<unknown>) {
    progress(`${method}, ${count} times`);
    for (let done = 0; done < count; done += perBatch) {
      await meter.repeating(method, Math.min(perBatch, count - done), () => once(done));
    }
    await meter.settle();
  }

  const grant = await prepareCalls(server, upstream);
  const roots = Math.ceil(sizes.mandates / mandatesPerRoot);
  const terms = { repo, branch: "main", agent_role: "bench", lease: "2h", profiles: ["bench"] };
  await many(roots - 1, (n) =>
    admin("mandate_create", { ...terms, task: `root-${n}`, checkout: `checkout-${n}` }),
  );
  const { mandate_id, call } = await grant();
  await repeat("delegate", sizes.mandates - roots, (n) =>
    admin("mandate_delegate", { parent_id: mandate_id, task: `child-${n}`, lease: "1h" }),
  );
  assert.equal(await countMandates(admin), sizes.mandates);
  await repeat("admit", sizes.calls, () => call());

  const pair = await enrolPair(server);
  const content = "The build is green again, so the review can go ahead.";
  const post = () => callerOf(server, pair.back)("agent_send", { channel: "one", content });
  let unread = Math.round(sizes.messages / 10);
  await repeat("send", sizes.messages - unread - 1, post);
  assert.equal((await post()).seq, sizes.messages - unread);
  await repeat("send", unread, () => pair.sendOverRest(content));

  let calls = sizes.calls;
  const logs = (scope: object) => async () => {
    const { items, total_matching } = await admin("log_list", scope);
    assert.deepEqual([items.length, total_matching], [20, calls]);
  };
  const runs = {
    call: () => (calls++, call()),
    send: () => (unread++, pair.sendOverRest(content)),
    async inbox() {
      assert.equal((await callerOf(server, pair.front)("agent_inbox", {})).unread, unread);
    },
    async status() {
      assert.equal((await admin("mandate_get", { mandate_id: "one" })).mandate_id, mandate_id);
    },
    async "status by id"() {
      assert.equal((await admin("mandate_list", { id: "one", repo })).items[0].mandateUid, mandate_id);
    },
    async "active here"() {
      const { items } = await admin("mandate_list", {
        checkout: "checkout-0",
        status: "active",
        roots_only: true,
      });
      assert.equal(items.length, Math.min(1, roots - 1));
    },
    logs: logs({}),
    "logs of a repo": logs({ repo }),
    "logs of a mandate": logs({ mandate_id }),
  };
  return { server, meter, runs };
}

async function countMandates(admin: ReturnType<typeof callerOf>, cursor?: string): Promise<number> {
  const { items, next_cursor } = await admin("mandate_list", { cursor, limit: 500 });
  return items.length + (next_cursor ? await countMandates(admin, next_cursor) : 0);
}
