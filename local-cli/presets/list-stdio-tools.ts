import { resolve } from "node:path";
import { Client } from "@modelcontextprotocol/client";
import { StdioClientTransport } from "@modelcontextprotocol/client/stdio";
import type { ToolFacts } from "../../core/authority/classify-tool.ts";
import { enforceLimit } from "../../core/contract/enforce-limit.ts";
import { SwitchboardError } from "../../core/contract/errors/index.ts";
import type { Profile } from "../../core/contract/records/profile.ts";
import { listedToolName } from "../../core/gateway/tool-names.ts";
import { redactText } from "../../core/redact.ts";
import { version } from "../../package.json";
import type { Context } from "../context.ts";

/** Starts a stdio upstream for just long enough to list its tools. */
export async function listStdioTools(
  context: Context,
  { repo, name }: Profile,
  timeout: number,
): Promise<ToolFacts[]> {
  const control = context.client();
  const { profile, env, secret_names } = await control.call("secret_release", {
    repo,
    profile: name,
    purpose: "upstream",
  });
  const { upstream } = profile.definition;
  if (upstream?.type !== "stdio") return [];
  const namespaces = (await control.call("profile_list", { repo })).items.map(({ namespace }) => namespace);
  const secrets = secret_names.flatMap((variable) => env[variable] ?? []);
  const cwd = resolve(context.place().repoPath, upstream.cwd ?? ".");
  const client = new Client({ name: "switchboard", version });
  try {
    const { command, args } = upstream;
    await client.connect(new StdioClientTransport({ command, args, env, cwd, stderr: "ignore" }), {
      timeout,
    });
    const { tools } = await client.listTools(undefined, { timeout });
    enforceLimit("tools_per_profile", tools.length, "The number of tools");
    return tools.map((tool) => {
      const upstreamName = redactText(tool.name, secrets);
      return { ...tool, upstreamName, name: listedToolName(profile.namespace, upstreamName, namespaces) };
    });
  } catch (error) {
    const cause = redactText(error instanceof Error ? error.message : String(error), secrets);
    throw new SwitchboardError("tool_surface_failed", `${upstream.command}: ${cause}.`);
  } finally {
    await client.close();
  }
}
