import { parseArgs } from "node:util";
import { SwitchboardError } from "../core/contract/errors/index.ts";
import { deploy, dryRun } from "./deploy/deploy.ts";
import { DeployError } from "./deploy/wrangler.ts";

const usage = `Usage: npm run deploy -- [--dry-run] [--url URL] [--rotate-root-key]

  --dry-run          bundle the Worker and print the steps, without an account
  --url URL          where the Worker answers, if not at workers.dev
  --rotate-root-key  replace the root key; secrets and tokens keep working`;

const options = {
  "dry-run": { type: "boolean" },
  url: { type: "string" },
  "rotate-root-key": { type: "boolean" },
  help: { type: "boolean" },
} as const;

try {
  const { values } = parseArgs({ options });
  if (values.url !== undefined && !URL.canParse(values.url))
    throw new DeployError("--url must be a whole URL, with https://.");
  // Typed without the `--`, the flag goes to npm, which passes it on only in this variable.
  const isDry = values["dry-run"] || process.env.npm_config_dry_run === "true";
  if (values.help) console.log(usage);
  else if (isDry) await dryRun();
  else await deploy({ url: values.url, rotate: values["rotate-root-key"] ?? false });
} catch (error) {
  const isUsage =
    error instanceof TypeError && "code" in error && String(error.code).startsWith("ERR_PARSE_ARGS");
  if (!isUsage && !(error instanceof DeployError) && !(error instanceof SwitchboardError)) throw error;
  console.error(`\nerror: ${error.message}\n\n${isUsage ? usage : "It is safe to run this again."}`);
  process.exitCode = 1;
}
