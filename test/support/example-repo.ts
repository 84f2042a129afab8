import type { TestServer } from "./server.ts";

/** A repo named `example` whose local config layer points `github_ci` at a fixture instead of GitHub. */
export function exampleRepo(server: TestServer, upstreamUrl: string): string {
  const local = `profiles:\n  github_ci:\n    upstream: { type: http, url: "${upstreamUrl}" }\n`;
  return server.repo("example", { files: { ".switchboard.local.yaml": local } });
}

export type Typing = ReturnType<typeof typingIn>;

/** Gives a line to a shell in `cwd`, and returns the JSON that it prints. Throws if it fails. */
export function typingIn(server: TestServer, cwd: string) {
  return async (line: string, input?: string) => {
    const result = await server.shell(line, { cwd, input });
    if (result.code !== 0) throw new Error(`${line}\n${result.stdout}${result.stderr}`);
    return result.json;
  };
}
