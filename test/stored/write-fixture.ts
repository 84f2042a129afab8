// Writes this release's stored state, a backup of it, and what both must read as. `npm run stored-fixture -- [NAME]`
import { execFileSync } from "node:child_process";
import { existsSync, mkdirSync, globSync, readFileSync, writeFileSync } from "node:fs";
import { join } from "node:path";
import { DatabaseSync } from "node:sqlite";
import { setTimeout as sleep } from "node:timers/promises";
import { gzipSync } from "node:zlib";
import { createClient } from "../../core/contract/client.ts";
import manifest from "../../package.json" with { type: "json" };
import { startReceiver } from "../fixtures/receiver.ts";
import { startServer } from "../support/server.ts";
import { fillWorkspace } from "./fill.ts";
import { fixturesFolder, serverWith, withPassphrase, writtenAt } from "./fixtures.ts";
import { observe } from "./observe.ts";

const workspace = process.argv[2] ?? `release-${manifest.version.replaceAll(".", "-")}`;
const folder = join(fixturesFolder, workspace);
if (existsSync(folder))
  throw new Error(`${folder} exists, and a fixture is never rewritten. Give another name.`);

const server = await startServer({ clock: true, firstStart: true });
const receiver = await startReceiver();
try {
  await server.advance(writtenAt - Date.now());
  const rootKey = readFileSync(join(server.configDir, "root.key"), "utf8").trim();
  const { token } = await createClient({ url: server.url, token: rootKey, workspace }).call(
    "workspace_bootstrap",
    {},
  );
  const { annToken } = await fillWorkspace(server, token, receiver.url);
  // Nothing may be sent to that port later, when it is someone else's.
  await server.client(token).call("webhook_update", { webhook: "hook", enabled: false });
  await sleep(2000);
  const observed = await observe(server.client(token));

  await server.kill("SIGTERM");
  // Folding the write-ahead logs in makes the archive much smaller.
  for (const file of globSync("state/**/*.sqlite", { cwd: server.configDir })) {
    const database = new DatabaseSync(join(server.configDir, file));
    database.exec("pragma wal_checkpoint(truncate)");
    database.close();
  }
  mkdirSync(folder, { recursive: true });
  const anonymous = ["--owner=0", "--group=0", "--numeric-owner"];
  execFileSync("tar", [
    "-czf",
    join(folder, "state.tar.gz"),
    ...anonymous,
    "-C",
    server.configDir,
    "root.key",
    "state",
  ]);
  writeFileSync(join(folder, "expected.json.gz"), gzipSync(JSON.stringify({ token, annToken, observed })));
} finally {
  receiver.close();
  await server.stop();
}

const reopened = serverWith(workspace);
try {
  await reopened.start();
  await reopened.json(["backup", join(folder, "backup.jsonl.gz"), "--workspace", workspace], withPassphrase);
  console.log(`Wrote ${folder}.`);
} finally {
  await reopened.stop();
}
