import { randomBytes } from "node:crypto";
import { existsSync, readFileSync, renameSync, writeFileSync } from "node:fs";
import { join } from "node:path";
import { createClient } from "../../core/contract/client.ts";
import { hasCode, SwitchboardError } from "../../core/contract/errors/index.ts";
import { connectionFile, readStoredConnection } from "../connection/connection.ts";
import { httpTransport } from "../connection/http-transport.ts";

export function rootKeyFile(configDir: string): string {
  return join(configDir, "root.key");
}

export function ensureRootKey(configDir: string, stateDir: string): string {
  const file = rootKeyFile(configDir);
  if (!existsSync(file)) {
    if (existsSync(stateDir)) {
      throw new SwitchboardError(
        "start_failed",
        `${file} is missing, and the state in ${stateDir} cannot be read without it. ` +
          "Put the file back, or move that folder away to begin afresh.",
      );
    }
    writeWhole(file, `${randomBytes(32).toString("base64url")}\n`);
  }
  return readFileSync(file, "utf8").trim();
}

/** A damaged file counts as none, since a start can make a new key. */
export function storedKey(configDir: string): string | undefined {
  try {
    return readStoredConnection(configDir)?.token;
  } catch (error) {
    if (hasCode(error, "invalid_connection")) return undefined;
    throw error;
  }
}

/** `token` while it still works, or else a new key with every scope. */
export async function ensureKey(url: string, rootKey: string, token: string | undefined): Promise<string> {
  try {
    await createClient({ url, token, transport: httpTransport }).call("whoami", {});
    if (token) return token;
  } catch (error) {
    if (!hasCode(error, "unauthenticated", "invalid_token", "credential_revoked")) throw error;
  }
  const root = createClient({ url, token: rootKey, transport: httpTransport });
  const made = await root.call("workspace_bootstrap", { key_name: "owner" }).catch((error: unknown) => {
    if (!hasCode(error, "name_taken")) throw error;
    return root.call("workspace_bootstrap", { key_name: `owner-${randomBytes(3).toString("hex")}` });
  });
  return made.token;
}

export function saveConnection(configDir: string, connection: { url: string; token: string }): void {
  writeWhole(connectionFile(configDir), `${JSON.stringify(connection, null, 2)}\n`);
}

/** A crash, or a reader in between, finds the old file or the new one and never a part. */
function writeWhole(file: string, text: string): void {
  writeFileSync(`${file}.new`, text, { mode: 0o600, flush: true });
  renameSync(`${file}.new`, file);
}
