import type { Command } from "commander";

export function registerBridgeCommands(_program: Command): void {}
