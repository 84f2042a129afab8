import { execFileSync } from "node:child_process";
import { mkdirSync } from "node:fs";
import { join } from "node:path";
import { projectRoot } from "../support/cli.ts";
import { TestServer } from "../support/server.ts";

/** A folder for each release, named as its workspace is. */
export const fixturesFolder = join(projectRoot, "test/fixtures/files/stored");

/** Fixtures are written from this moment on, so nothing in them falls due before a test has set its clock. */
export const writtenAt = Date.UTC(2100, 0);

export const passphrase = "the passphrase of the fixtures";

export const withPassphrase = { env: { SWITCHBOARD_BACKUP_PASSPHRASE: passphrase } };

/** A server, not yet started, whose config folder holds a release's state. */
export function serverWith(release: string): TestServer {
  const server = new TestServer({ clock: true });
  mkdirSync(server.configDir, { mode: 0o700 });
  execFileSync("tar", ["-xzf", join(fixturesFolder, release, "state.tar.gz"), "-C", server.configDir]);
  return server;
}
