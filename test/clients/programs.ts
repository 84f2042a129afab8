import { join } from "node:path";
import { outsidePackage } from "../support/outside-package.ts";

export const clientNames = ["claude", "codex"] as const;
export type ClientName = (typeof clientNames)[number];

export const versions = { claude: "2.1.358", codex: "0.177.3" };

/** Claude Code's install script would only put this binary in place, so no script is run. */
export function clientPrograms(): Record<ClientName, string> {
  const claude = outsidePackage("@anthropic-ai/claude-code", versions.claude);
  const codex = outsidePackage("@openai/codex", versions.codex);
  return {
    claude: join(claude, `@anthropic-ai/claude-code-linux-${process.arch}/claude`),
    codex: join(codex, "@openai/codex/bin/codex.js"),
  };
}
