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
 * messages in one conversation, where they are still unread.
 */
export async function fill({ onEnd, progress }: Bench, upstream: string, sizes: Sizes) {
  const { server, meter } = await startMetered(onEnd);
  const admin = callerOf(server);
  async function repeat(what: string, binding: string, count: number, once: () => Promise<unknown>) {
    progress(`${count} ${what}`);
    for (let done = 0; done < count; done += perBatch) {
      await meter.repeating(binding, Math.min(perBatch, count - done), once);
    }
  }

  progress(`${sizes.mandates} mandates`);
  const grant = await prepareCalls(server, upstream);
  const roots = Math.ceil(sizes.mandates / mandatesPerRoot);
  const terms = { repo, branch: "main", agent_role: "bench", lease: "2h", profiles: ["bench"] };
  await many(
    roots - 1,
    (n) => admin("mandate_create", { ...terms, task: `root-${n}`, checkout: `checkout-${n}` }),
    8,
  );
  const { mandate_id, call } = await grant();
  const child = (n: number) =>
    admin("mandate_delegate", { parent_id: mandate_id, task: `child-${n}`, lease: "1h" });
  await many(sizes.mandates - roots, child, 32);

  await call();
  await repeat("calls", "MANDATE_TREE", sizes.calls - 1, call);
  const pair = await enrolPair(server);
  let sent = 0;
  const send = () => (sent++, pair.sendOverRest("The build is green again, so the review can go ahead."));
  await repeat("messages", "CHANNEL", sizes.messages, send);
  sent = sizes.messages;

  let calls = sizes.calls;
  const logs = (scope: object) => async () => {
    const { items, total_matching } = await admin("log_list", scope);
    assert.deepEqual([items.length, total_matching], [20, calls]);
  };
  const runs = {
    call: () => (calls++, call()),
    send,
    async inbox() {
      assert.equal((await callerOf(server, pair.front)("agent_inbox", {})).unread, sent);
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
