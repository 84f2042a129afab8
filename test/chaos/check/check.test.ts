import { expect, test } from "vitest";
import { emptyHistory } from "../history.ts";
import { checkHistory, problemsOf } from "./index.ts";
import { secret, soundHistory } from "./sound-history.ts";

test("a sound history exercises every promise and violates none", () => {
  expect(problemsOf(checkHistory(soundHistory()), { "a kill": 1 })).toEqual([]);
});

test("a run fails for each promise that it never exercised and each fault that never struck", () => {
  expect(problemsOf(checkHistory(emptyHistory(secret)), { "a kill": 0 })).toEqual([
    ...Array.from({ length: 9 }, (_, index) => `Promise ${index + 1} was never exercised.`),
    "This fault never struck: a kill.",
  ]);
});

function refusal(more: object) {
  return { type: "call.refused", payload: { error: "No mandate is named m.aaaaaaaaaa.", ...more } };
}

test("a workspace's own audited refusal may quote the foreign id that it asked for", () => {
  const history = soundHistory();
  history.listing.attempts[0]!.body.items.push(refusal({}));
  expect(checkHistory(history)[8]!.violations).toEqual([]);
});

type Spoil = (history: ReturnType<typeof soundHistory>) => unknown;

test.each<[promise: number, what: string, told: string, spoil: Spoil]>([
  [1, "a stranger is answered", "was served", (it) => it.admit(it.anonymous)],
  [1, "a refused call reaches the upstream", "yet reached", (it) => it.reach(it.denied)],
  [1, "a call is not audited", "the audit admits 0", (it) => it.forget("call.admitted")],
  [2, "a child passes its parent's deny", "against the policy", (it) => it.admit(it.denied)],
  [2, "a child outlives its parent", "against the lease", (it) => it.admit(it.late)],
  [3, "a call passes after a revoke", "after mandate_revoke", (it) => it.admit(it.revoked)],
  [3, "a call passes during a freeze", "after freeze_set", (it) => it.admit(it.frozen)],
  [4, "a mandate approves its own call", "succeeded", (it) => it.admit(it.selfApproval)],
  [
    4,
    "a heartbeat passes the time-out",
    "renewed past",
    (it) => (it.heartbeat.attempts[0]!.body.lease_expires_at = "2031"),
  ],
  [5, "an approval is used twice", "ran 2 times on 1", (it) => it.admit(it.second)],
  [5, "an approval covers other arguments", "no approval of its own", (it) => it.admit(it.altered)],
  [5, "an approval covers another mandate", "no approval of its own", (it) => it.admit(it.byAnother)],
  [
    6,
    "a result has the secret",
    "was told the secret",
    (it) => (it.allowed.attempts[0]!.body = btoa(secret)),
  ],
  [6, "the log has the secret", "the server's log", (it) => (it.log = `Bearer ${secret}`)],
  [
    6,
    "a file has the secret",
    "the file a.db",
    (it) => it.stored.files.push({ path: "a.db", holdsSecret: true }),
  ],
  [7, "a message is lost", "stored 0 times", (it) => it.stored.messages.pop()],
  [
    7,
    "a message is read twice",
    "read 2 times",
    (it) => it.reading.attempts[0]!.body.items.push({ content: "hello" }),
  ],
  [7, "a webhook is dropped", "never reached", (it) => it.webhooks.pop()],
  [7, "a revoke is undone", "it is active", (it) => (it.stored.mandates[0]!.runtimeStatus = "active")],
  [7, "an audit entry is lost", "audited 0 times", (it) => it.forget("mandate.revoked")],
  [7, "a retry calls the upstream again", "upstream 2 times", (it) => it.reach(it.allowed)],
  [7, "a retry gets another answer", "was repeated", (it) => (it.allowed.attempts[1]!.body = {})],
  [
    7,
    "a retry starts a second run",
    "a run 2 times",
    (it) => it.indexes.runs.push({ ...it.indexes.runs[0]!, run_id: "r.2" }),
  ],
  [7, "a chain is broken", "is broken", (it) => (it.stored.chains[0]!.ok = false)],
  [8, "a request is not in the queue", "in no queue", (it) => it.indexes.decisions.pop()],
  [8, "a lease never ends", "never ended", (it) => it.forget("work.expired")],
  [8, "a deadline never passes", "is running", (it) => (it.indexes.runs[0]!.status = "running")],
  [9, "another workspace reads a mandate", "succeeded", (it) => it.admit(it.foreign)],
  [
    9,
    "a list has another workspace's id",
    "was told of",
    (it) => it.listing.attempts[0]!.body.items.push("m.aaaaaaaaaa"),
  ],
  [
    9,
    "an audited refusal has another workspace's id outside its words",
    "was told of",
    (it) => it.listing.attempts[0]!.body.items.push(refusal({ mandateUid: "m.aaaaaaaaaa" })),
  ],
  [
    9,
    "an audited refusal quotes an id that nobody there asked for",
    "was told of",
    (it) => {
      it.listing.attempts[0]!.body.items.push(refusal({}));
      it.requests.splice(it.requests.indexOf(it.foreign), 1);
    },
  ],
])("promise %i is found violated when %s", (promise, _what, told, spoil) => {
  const history = soundHistory();
  spoil(history);
  expect(checkHistory(history)[promise - 1]!.violations).toContainEqual(expect.stringContaining(told));
});
