import type { RunOptions } from "./cli.ts";
import { conforming } from "./payloads.ts";
import type { RepoOptions } from "./repo.ts";
import type { TestServer } from "./server.ts";

export function fixtureConfig(upstreamUrl: string): string {
  return `version: 1
profiles:
  docs:
    upstream: { type: http, url: "${upstreamUrl}" }
  vault:
    upstream:
      type: http
      url: "${upstreamUrl}"
      headers: { Authorization: { secretRef: fixture/token, prefix: "Bearer " } }
`;
}

/** The CLI in one folder. A command is a string of words, then any that hold a space. */
export function cliIn(server: TestServer, cwd: string, options: RunOptions = {}) {
  const words = (line: string, more: string[]) => [...line.split(" "), ...more];
  const run = (line: string, ...more: string[]) => server.cli(words(line, more), { cwd, ...options });
  return {
    cwd,
    run,
    json: (line: string, ...more: string[]) => server.json(words(line, more), { cwd, ...options }),
    /** The error payload of a command that must fail. */
    async failure(line: string, ...more: string[]) {
      const result = await run(line, ...more, "--json");
      if (result.code !== 1) throw new Error(`switchboard ${line} did not fail:\n${result.stdout}`);
      return conforming("error", result.json);
    },
    /** Runs next actions as typed, in order. Throws if one fails. */
    async follow(lines: string[], input?: string) {
      if (!lines.length) throw new Error("There is no next action to follow.");
      const result = await server.shell(lines.join(" && "), { cwd, ...options, input });
      if (result.code !== 0) throw new Error(`${lines.join("\n")}\n${result.stdout}${result.stderr}`);
      return result;
    },
  };
}

/** A repo with the profiles `docs`, and `vault`, which names a secret. */
export function fixtureRepo(server: TestServer, name: string, upstreamUrl: string, options?: RepoOptions) {
  return cliIn(
    server,
    server.repo(name, {
      ...options,
      files: { ".switchboard.yaml": fixtureConfig(upstreamUrl), ...options?.files },
    }),
  );
}

export function childOf(parent: string, task: string, lease = "30m", branch = "main"): string {
  return `mandate child ${task} --parent ${parent} --agent tester --profiles docs --branch ${branch} --lease ${lease}`;
}
