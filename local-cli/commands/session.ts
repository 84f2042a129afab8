import type { Command } from "commander";
import { action } from "../action.ts";

export function registerSessionCommands(program: Command): void {
  program.commandsGroup("The control plane:");
  program
    .command("open [path]")
    .description("sign in to the web app with a one-time link")
    .option("--print", "print the link instead of opening a browser")
    .option("--workspace <name>", "the workspace whose owner signs in", "default")
    .action(action(async () => (await import("../session/open.ts")).openCommand));
  program
    .command("rotate-root-key")
    .description("replace the local server's root key; secrets and tokens keep working")
    .action(action(async () => (await import("../server/rotate-root-key.ts")).rotateRootKeyCommand));
}
