import { existsSync, readFileSync, writeFileSync } from "node:fs";
import { join } from "node:path";
import { vi } from "vitest";
import type { Script } from "../fixtures/scripted-agent.ts";
import type { TestServer } from "./server.ts";

const fixture = join(import.meta.dirname, "../fixtures/scripted-agent.ts");
let count = 0;

/** A stand-in for an agent CLI that follows `script`. `command` goes after a worker's own flags. */
export function scriptedAgent(server: TestServer, script: Script, ...args: string[]) {
  const journal = join(server.home, `.agent-${++count}`);
  const records = () =>
    (existsSync(journal) ? readFileSync(journal, "utf8") : "")
      .split("\n")
      .slice(0, -1)
      .map((line) => JSON.parse(line));
  return {
    command: ["--", process.execPath, fixture, journal, String(script), ...args],
    records,
    /** Waits until it has made that many records, and returns the last of them. */
    recorded: (total = 1) => vi.waitUntil(() => records()[total - 1], { timeout: 60_000, interval: 40 }),
    release: () => writeFileSync(`${journal}.go`, ""),
  };
}
