import type { ChainHead } from "../../core/audit/chain.ts";
import { unwrap } from "../../core/contract/errors/index.ts";
import { type Env, type Stub, objectIn } from "../../durable-objects/kernel/env.ts";
import type { KeptObject } from "../../durable-objects/upkeep/kept-object.ts";

type Owner = (env: Env, workspace: string, chain: string) => Stub<KeptObject>;

/** A chain is named by its object's id, whose part before the first dot tells the class. */
const owners = new Map<string, Owner>([
  ["m", (env, workspace, chain) => objectIn(env.MANDATE_TREE, workspace, chain)],
  ["ch", (env, workspace, chain) => objectIn(env.CHANNEL, workspace, chain)],
  ["in", (env, workspace, chain) => objectIn(env.INBOX, workspace, chain)],
  ["r", (env, workspace, chain) => objectIn(env.HARNESS_RUN, workspace, chain)],
  ["tr", (env, workspace, chain) => objectIn(env.TRIGGER, workspace, chain)],
  ["wh", (env, workspace, chain) => objectIn(env.WEBHOOK, workspace, chain)],
]);

/** Undefined for a chain that lives only in D1. */
export function ownerOf(env: Env, workspace: string, chain: string): Stub<KeptObject> | undefined {
  return owners.get(chain.split(".")[0] ?? "")?.(env, workspace, chain);
}

/** Has the owning object bring its audit copy up to date. Undefined for a chain that lives only in D1. */
export async function flushChain(env: Env, workspace: string, chain: string): Promise<ChainHead | undefined> {
  const owner = ownerOf(env, workspace, chain);
  return owner && unwrap(await owner.flushAudit());
}
