import type { Command } from "commander";

export function registerMessagingCommands(_program: Command): void {}
