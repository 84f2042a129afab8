import { mkdtempSync, readFileSync, rmSync, writeFileSync } from "node:fs";
import { tmpdir } from "node:os";
import { join } from "node:path";
import { z } from "zod";
import { DeployError, askWrangler, runWrangler } from "./wrangler.ts";

const secretName = "SWITCHBOARD_ROOT_KEY";

async function findDatabase(name: string): Promise<string | undefined> {
  const databases = z.array(z.object({ name: z.string(), uuid: z.string() }));
  return databases.parse(await askWrangler(["d1", "list", "--json"])).find((it) => it.name === name)?.uuid;
}

/** The database's id. It is made and migrated before the code that needs it is uploaded. */
export async function provisionDatabase(name: string): Promise<string> {
  let id = await findDatabase(name);
  if (!id) await runWrangler(["d1", "create", name, "--update-config=false"]);
  id ??= await findDatabase(name);
  if (!id) throw new DeployError(`The database ${name} was made, but is not listed yet. Run this again.`);
  await runWrangler(["d1", "migrations", "apply", name, "--remote"]);
  return id;
}

/** Whether some root key has already sealed this database. */
export async function isSealed(name: string): Promise<boolean> {
  const answer = await askWrangler([
    "d1",
    "execute",
    name,
    "--remote",
    "--json",
    "--command",
    "select version from keyring",
  ]);
  const [{ results }] = z.tuple([z.object({ results: z.array(z.unknown()) })]).parse(answer);
  return results.length > 0;
}

/** Only "no such Worker" counts as no: any other failure stops the deploy, so a key is never overwritten. */
export async function hasRootKey(): Promise<boolean> {
  try {
    const secrets = z
      .array(z.object({ name: z.string() }))
      .parse(await askWrangler(["secret", "list", "--format", "json"]));
    return secrets.some(({ name }) => name === secretName);
  } catch (error) {
    if (error instanceof DeployError && /Worker "[^"]+" not found/.test(error.message)) return false;
    throw error;
  }
}

/** Uploads the Worker, with `rootKey` in the same version if given. Returns its first address, if it has one. */
export async function uploadWorker(rootKey: string | undefined): Promise<string | undefined> {
  const folder = mkdtempSync(join(tmpdir(), "switchboard-deploy-"));
  const [secrets, output] = [join(folder, "secrets.json"), join(folder, "output.jsonl")];
  try {
    if (rootKey) writeFileSync(secrets, JSON.stringify({ [secretName]: rootKey }), { mode: 0o600 });
    await runWrangler(["deploy", ...(rootKey ? ["--secrets-file", secrets] : [])], {
      WRANGLER_OUTPUT_FILE_PATH: output,
    });
    const entry = z.object({ targets: z.array(z.string()).default([]) });
    const lines = readFileSync(output, "utf8").trim().split("\n");
    return lines
      .flatMap((line) => entry.parse(JSON.parse(line)).targets)
      .find((target) => target.startsWith("https://"));
  } finally {
    rmSync(folder, { recursive: true, force: true });
  }
}
