import { randomUUID } from "node:crypto";
import { afterAll, beforeAll } from "vitest";
import type { InputOf } from "../../core/contract/operations/index.ts";
import { startUpstream, type UpstreamOptions } from "../fixtures/upstream.ts";
import { type ConnectOptions, connectMcp } from "../support/mcp-client.ts";
import { type ServerOptions, TestServer } from "../support/server.ts";

interface ProfileOptions extends UpstreamOptions {
  /** Stored, and sent as a bearer token. */
  secret?: string;
  /** Names a secret that is not stored. */
  secretRef?: string;
  timeout?: string;
  guardrails?: InputOf<"profile_put">["definition"]["guardrails"];
}

/** One built server for a file of tests. Each call of `govern` gets a repo, upstreams and a mandate of its own. */
export function useGateway(options: ServerOptions = {}) {
  const server = new TestServer(options);
  const closers: (() => unknown)[] = [];
  beforeAll(() => server.start());
  afterAll(async () => {
    await Promise.all(closers.map((close) => close()));
    await server.stop();
  });

  async function connect(token: string, connectOptions?: ConnectOptions) {
    const client = await connectMcp(server.url, token, connectOptions);
    closers.push(() => client.close());
    return client;
  }

  async function register(repo: string, name: string, profile: ProfileOptions) {
    const { secret, secretRef = secret && `test/${randomUUID()}`, timeout, guardrails } = profile;
    const upstream = await startUpstream(profile);
    closers.push(() => upstream.close());
    const headers = secretRef ? { Authorization: { secretRef, prefix: "Bearer " } } : undefined;
    const definition = {
      upstream: { type: "http" as const, url: upstream.url, headers, timeout },
      guardrails,
    };
    await Promise.all([
      secret && secretRef && server.client().call("secret_set", { ref: secretRef, value: secret }),
      server.client().call("profile_put", { repo, name, definition }),
    ]);
    return { ...upstream, secretRef };
  }

  async function govern<Name extends string>(
    profiles: Record<Name, ProfileOptions>,
    terms: Partial<InputOf<"mandate_create">> = {},
  ) {
    const admin = server.client();
    const repo = `example.com/${randomUUID()}`;
    const entries = Object.entries<ProfileOptions>(profiles);
    const upstreams = Object.fromEntries(
      await Promise.all(entries.map(async ([name, profile]) => [name, await register(repo, name, profile)])),
    ) as Record<Name, Awaited<ReturnType<typeof register>>>;
    const basics = { task: "work", agent_role: "implementer", lease: "2h", repo, branch: "main" };
    const { mandate_id } = await admin.call("mandate_create", {
      ...basics,
      profiles: Object.keys(profiles),
      ...terms,
    });
    // What the grant asked of each upstream, to pin its tools, is not what these tests count.
    for (const { received } of Object.values<{ received: unknown[] }>(upstreams)) received.length = 0;
    const { token } = await admin.call("mandate_token", { mandate_id });
    return {
      ...upstreams,
      admin,
      repo,
      mandate_id,
      token,
      connect: (connectOptions?: ConnectOptions) => connect(token, connectOptions),
      log: async (all = false) =>
        (await admin.call("log_list", { mandate_id, include_tree: true, all, limit: 500 })).items,
    };
  }

  return { server, govern, connect };
}

/** The listed tools that come from an upstream. */
export function upstreamNames(tools: { name: string; _meta?: { switchboard?: unknown } }[]) {
  return tools.filter((tool) => tool._meta?.switchboard).map((tool) => tool.name);
}

/** For a fixture tool: never finishes, and reports when it is stopped. */
export function untilStopped(signal: AbortSignal, onStop: () => void) {
  return new Promise<never>(() => signal.addEventListener("abort", onStop));
}
