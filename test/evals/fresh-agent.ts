import { shellLine } from "../../core/shell-words.ts";
import type { CliResult } from "../support/cli.ts";
import { connectMcp } from "../support/mcp-client.ts";
import type { TestServer } from "../support/server.ts";

export interface Step {
  /** Where the agent got this step from. */
  source: "help" | "nextActions" | "mcp";
  line: string;
  ok: boolean;
  output: string;
}

/** The `term  description` rows of one part of a help page, with wrapped descriptions joined. */
function rowsOf(help: string, isOption: boolean): { term: string; description: string }[] {
  const rows = help.replaceAll(/\n {6,}/g, " ").matchAll(/^ {2}(\S.*?) {2,}(.*)$/gm);
  return [...rows]
    .map(([, term = "", description = ""]) => ({ term, description }))
    .filter(({ term }) => term.startsWith("-") === isOption);
}

/**
 * A scripted stand-in for an agent that has never seen Switchboard. A script says what it wants in plain
 * words; every command and flag has to be found in a help page or taken from `nextActions`.
 */
export class FreshAgent {
  readonly steps: Step[] = [];
  /** Mandate tokens that it was handed, for redaction. */
  readonly tokens: string[] = [];
  readonly #pages = new Map<string, string>();
  readonly #server: TestServer;
  readonly #cwd: string;

  constructor(server: TestServer, cwd: string) {
    this.#server = server;
    this.#cwd = cwd;
  }

  /** Finds a command by its descriptions, one for each level, and runs it with the flags described. */
  async do(goals: RegExp[], operands: string[] = [], flags: [RegExp, string?][] = [], input?: string) {
    const path: string[] = [];
    for (const goal of goals) path.push(await this.#find(path, goal, false));
    const words = [...path, ...operands];
    for (const [goal, value] of flags)
      words.push(await this.#find(path, goal, true), ...(value ? [value] : []));
    return this.#run("help", `${shellLine("switchboard", ...words)} --json`, input);
  }

  /** Runs the first advised command, or the first about `topic`, as it was given. */
  async follow(advice: { nextActions: string[] }, topic = /./, input?: string) {
    const line = advice.nextActions.find((action) => topic.test(action));
    if (!line) throw new Error(`Nothing in nextActions is about ${topic}: ${advice.nextActions.join("; ")}`);
    return this.#run("nextActions", line.startsWith("switchboard ") ? `${line} --json` : line, input);
  }

  /** Calls one tool over MCP, under a mandate. Returns the code of a refusal, or `ok`. */
  async call(mandateId: string, tool: string, args = {}): Promise<string> {
    const { token } = (await this.do([/grant, inspect/, /bearer token/], [mandateId])).json;
    this.tokens.push(token);
    const mcp = await connectMcp(this.#server.url, token);
    const result = await mcp.call(tool, args).finally(() => mcp.close());
    const line = `${tool} ${JSON.stringify(args)}`;
    this.steps.push({ source: "mcp", line, ok: !result.isError, output: result.content[0].text });
    return result.isError ? result.structuredContent.mcpError.code : "ok";
  }

  async #find(path: string[], goal: RegExp, isOption: boolean): Promise<string> {
    const line = shellLine("switchboard", ...path, "--help");
    const page = this.#pages.get(line) ?? (await this.#run("help", line)).stdout;
    this.#pages.set(line, page);
    const row = rowsOf(page, isOption).find(({ description }) => goal.test(description));
    if (!row) throw new Error(`Nothing in \`${line}\` is described as ${goal}.`);
    return row.term.split(/[ |]/)[0]!;
  }

  async #run(source: Step["source"], line: string, input?: string): Promise<CliResult> {
    const result = await this.#server.shell(line, { cwd: this.#cwd, input });
    this.steps.push({ source, line, ok: result.code === 0, output: result.stdout + result.stderr });
    return result;
  }
}
