import type { Client } from "../../core/contract/client.ts";
import type { InputOf } from "../../core/contract/operations/index.ts";

export type HarnessDraft = InputOf<"harness_apply">["definition"];

/** Unless the draft has roles of its own, it gets the one that `task` uses. */
export function publishHarness(client: Client, name: string, draft: HarnessDraft) {
  return client.call("harness_apply", { name, definition: { roles: [{ key: "worker" }], ...draft } });
}
