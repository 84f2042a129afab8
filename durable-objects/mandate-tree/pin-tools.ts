import type { Sighting } from "../../core/brakes/tool-change.ts";
import { SwitchboardError } from "../../core/contract/errors/index.ts";
import type { WithheldTool } from "../../core/contract/records/brakes.ts";
import { digestJson } from "../../core/digest.ts";
import { plainToolName } from "../../core/gateway/tool-names.ts";
import { type StoredMandate, findLapse } from "../../core/mandates/status.ts";
import { type Restrictions, judgeTool } from "../../core/mandates/tool-access.ts";
import type { Tx } from "../kernel/transaction.ts";
import { lineageOf, loadMandate } from "./mandate-store.ts";
import { type Pin, hasBaseline, pinsOf, removePin, savePin, withheldFrom } from "./pin-store.ts";
import { askToAccept, withdrawToolChange } from "./tool-changes.ts";

/** All that one profile's upstream listed. */
export interface Listing {
  profile: string;
  namespace: string;
  guardrails: Restrictions;
  tools: Sighting[];
}

export interface Comparison {
  withheld: WithheldTool[];
  /** Whether the listing told the tree anything that it did not know. */
  isNews: boolean;
}

/** Makes a listing the baseline of a root that has none for its profile. An empty list pins nothing. */
export function pinBaseline(tx: Tx, root: StoredMandate, { profile, tools }: Listing): boolean {
  const { mandateUid: rootUid, id: mandateId } = root;
  if (tools.length === 0 || hasBaseline(tx, rootUid, profile)) return false;
  for (const tool of tools)
    savePin(tx, { rootUid, profile, name: tool.name, accepted: tool, offered: null, decisionId: null });
  const digest = digestJson(tools.map((tool) => tool.digest));
  const payload = { mandateId, profileName: profile, tools: tools.length, digest };
  tx.record({ type: "tool.pinned", subject: rootUid, payload });
  return true;
}

function offer(tx: Tx, pin: Pin, offered: Sighting | null): Pin {
  withdrawToolChange(tx, pin.decisionId, "The upstream no longer lists the tool like this.");
  const next = { ...pin, offered, decisionId: null };
  if (offered ?? pin.accepted) savePin(tx, next);
  else removePin(tx, pin);
  return next;
}

export function compareListing(tx: Tx, uid: string, listing: Listing): Comparison {
  const { profile, namespace, guardrails, tools } = listing;
  const mandate = loadMandate(tx, tx.actor, uid);
  const policies = lineageOf(tx, mandate);
  const [root = mandate] = policies;
  const lapse = findLapse(policies, tx.now);
  if (lapse) throw lapse;
  if (!mandate.profiles.includes(profile))
    throw new SwitchboardError("denied", `The mandate ${mandate.id} does not have the profile ${profile}.`);
  if (pinBaseline(tx, root, listing)) return { withheld: [], isNews: true };

  const rootUid = root.mandateUid;
  const pins = new Map(pinsOf(tx, rootUid, profile).map((pin) => [pin.name, pin]));
  const unpinned = {
    rootUid,
    profile,
    accepted: null,
    acceptedDigest: null,
    offered: null,
    decisionId: null,
  };
  let isNews = false;
  for (const tool of tools) {
    const known = pins.get(tool.name) ?? { ...unpinned, name: tool.name };
    pins.delete(tool.name);
    const offered = tool.digest === known.acceptedDigest ? null : tool;
    const pin = offered?.digest === known.offered?.digest ? known : offer(tx, known, offered);
    isNews ||= pin !== known;
    if (!offered) continue;
    // Nobody is asked about a tool that the mandate could not call anyway.
    const names = [tool.listedName, plainToolName(namespace, tool.name)];
    if (judgeTool({ policies, guardrails: [guardrails] }, names).outcome !== "denied")
      askToAccept(tx, root, pin);
  }
  for (const gone of pins.values()) if (gone.offered) offer(tx, gone, null);
  return { withheld: withheldFrom(tx, mandate).filter((tool) => tool.profileName === profile), isNews };
}
