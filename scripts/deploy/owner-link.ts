import { setTimeout as pause } from "node:timers/promises";
import { type Client, createClient } from "../../core/contract/client.ts";
import { hasCode } from "../../core/contract/errors/index.ts";

const patienceMs = 120_000;

async function linkFrom(root: Client, url: string): Promise<string> {
  try {
    return (await root.call("sign_in_link_create", {})).url;
  } catch (error) {
    if (!hasCode(error, "workspace_not_found")) throw error;
  }
  // People get their keys from `switchboard login`, so the one that comes with a new workspace is not kept.
  const { key, token } = await root.call("workspace_bootstrap", { key_name: "deploy" });
  await createClient({ url, token }).call("key_revoke", { key: key.id });
  return linkFrom(root, url);
}

/** A new address, or a new version at an old one, takes a while to answer everywhere. */
export async function ownerLink(url: string, rootKey: string): Promise<string> {
  const giveUpAt = Date.now() + patienceMs;
  for (;;) {
    try {
      return await linkFrom(createClient({ url, token: rootKey }), url);
    } catch (error) {
      const notYet = hasCode(error, "server_unreachable", "not_configured", "invalid_token");
      if (!notYet || Date.now() > giveUpAt) throw error;
      await pause(2000);
    }
  }
}
