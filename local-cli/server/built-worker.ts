import { readFileSync } from "node:fs";
import { join } from "node:path";

/** Every chunk of the CLI is in dist/cli, beside dist/worker. */
export const packageRoot = join(import.meta.dirname, "..", "..");
export const workerFolder = join(packageRoot, "dist", "worker");

/** The parts of wrangler.toml that a local run needs, as the build copied them. */
interface WorkerConfig {
  name: string;
  compatibility_date: string;
  compatibility_flags?: string[];
  vars?: Record<string, string>;
  d1_databases: { binding: string; database_name: string }[];
  kv_namespaces: { binding: string }[];
  durable_objects: { bindings: { name: string; class_name: string }[] };
  assets: { directory: string; binding: string };
}

export function readWorkerConfig(): WorkerConfig {
  return JSON.parse(readFileSync(join(workerFolder, "config.json"), "utf8"));
}
