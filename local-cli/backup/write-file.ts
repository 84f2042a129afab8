import { createWriteStream, renameSync, rmSync } from "node:fs";
import { pipeline } from "node:stream/promises";
import { createGzip } from "node:zlib";
import type { BackupManifest, BackupPart } from "../../core/contract/records/backup.ts";
import { type Header, format } from "./format.ts";
import { type Keys, newDigest } from "./protection.ts";

async function* linesOf(
  manifest: BackupManifest,
  parts: AsyncIterable<BackupPart>,
  keys: Keys | undefined,
): AsyncGenerator<string> {
  const digest = newDigest(keys);
  const line = (value: Header | BackupPart): string => {
    const text = `${JSON.stringify(value)}\n`;
    digest.update(text);
    return text;
  };
  yield line({ ...format, manifest, passphrase: keys?.lock ?? null });
  let count = 0;
  for await (const part of parts) {
    count++;
    yield line(part);
  }
  yield `${JSON.stringify({ parts: count, digest: digest.digest("hex") })}\n`;
}

/** The file appears, or replaces an earlier one, only when it is whole and on disk. */
export async function writeBackupFile(
  path: string,
  manifest: BackupManifest,
  parts: AsyncIterable<BackupPart>,
  keys: Keys | undefined,
): Promise<void> {
  const partial = `${path}.partial`;
  rmSync(partial, { force: true });
  try {
    const file = createWriteStream(partial, { flags: "wx", mode: 0o600, flush: true });
    await pipeline(linesOf(manifest, parts, keys), createGzip(), file);
    renameSync(partial, path);
  } finally {
    rmSync(partial, { force: true });
  }
}
