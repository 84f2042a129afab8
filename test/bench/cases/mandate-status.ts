import { execFile } from "node:child_process";
import { promisify } from "node:util";
import { cliPath } from "../../support/cli.ts";
import { startServer } from "../../support/server.ts";
import type { BenchCase } from "../case.ts";

const config = `version: 1
profiles:
  docs:
    upstream: { type: http, url: "http://127.0.0.1:9/mcp" }
`;

export const benchCase: BenchCase = {
  summary: "`mandate status --json` as a new process, in a repo with a config file, beside `node -e 0`",
  perRound: 5,
  targets: { "mandate status": [{ p50: 3 }] },
  async setUp({ onEnd }) {
    const server = await startServer();
    onEnd(() => server.stop());
    const cwd = server.repo("example", { files: { ".switchboard.yaml": config } });
    await server.json(["grant", "fix-ci"], { cwd });
    const node = (...args: string[]) => promisify(execFile)(process.execPath, args, { cwd, env: server.env });
    return {
      floor: async () => {
        await node("-e", "0");
      },
      "mandate status": async () => {
        const { stdout } = await node(cliPath, "mandate", "status", "--json");
        if (JSON.parse(stdout).mandates[0].runtimeStatus !== "active") throw new Error(stdout);
      },
    };
  },
};
