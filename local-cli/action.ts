import type { Command } from "commander";
import { SwitchboardError } from "../core/contract/errors/index.ts";
import { shellLine } from "../core/shell-words.ts";
import { type Context, createContext } from "./context.ts";
import { printJson, printText } from "./output/print.ts";

/** What a command has to say, in both forms. Only the form that was asked for is rendered. */
export interface Output {
  json: unknown;
  text(): string | Promise<string>;
  exitCode?: number;
}

type Handler<Args extends unknown[]> = (context: Context, ...args: Args) => Promise<Output | void>;

/**
 * A commander action that loads its handler only when the command runs. The handler gets the context, then
 * the command's arguments, then its options. It returns nothing if it has done its own printing.
 */
export function action<Args extends unknown[]>(
  load: () => Promise<Handler<Args>>,
): (this: Command, ...args: Args) => Promise<void> {
  return async function (...args) {
    const options = this.optsWithGlobals();
    const context = createContext(options);
    const handler = await load();
    const output = await handler(context, ...args).catch((error: unknown) => {
      throw options.configDir ? inConfigDir(error, context.configDir) : error;
    });
    if (!output) return;
    if (context.json) printJson(output.json);
    else printText(await output.text());
    process.exitCode = output.exitCode;
  };
}

/** A variable reaches the next command by itself. The flag has to be repeated, or the advice would not work. */
function inConfigDir(error: unknown, configDir: string): unknown {
  if (!(error instanceof SwitchboardError)) return error;
  const flag = shellLine("--config-dir", configDir);
  const nextActions = error.nextActions.map((next) =>
    next.replace(/^switchboard [\w-]+/, (start) => `${start} ${flag}`),
  );
  return new SwitchboardError(error.code, error.message, { nextActions, details: error.details });
}

/** The parser of a repeatable option. */
export function collect(value: string, earlier: string[] = []): string[] {
  return [...earlier, value];
}

/** The parser of an option that takes a comma list, and may be repeated. */
export function commaList(value: string, earlier: string[] = []): string[] {
  const items = value.split(",").map((item) => item.trim());
  return [...new Set([...earlier, ...items.filter(Boolean)])];
}
