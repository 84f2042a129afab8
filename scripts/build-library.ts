import { execFile } from "node:child_process";
import { rm } from "node:fs/promises";
import { promisify } from "node:util";

/** The typed client and the contract, as ES modules with their declarations. */
export async function buildLibrary(): Promise<void> {
  await rm("dist/lib", { recursive: true, force: true });
  await promisify(execFile)(process.execPath, [
    "node_modules/typescript/bin/tsc",
    "-p",
    "core/tsconfig.library.json",
  ]);
}
