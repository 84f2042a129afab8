import { readFileSync } from "node:fs";
import { join } from "node:path";
import { expect, onTestFinished } from "vitest";
import { says, startUpstream } from "../fixtures/upstream.ts";
import { projectRoot } from "./cli.ts";
import { git } from "./repo.ts";
import type { TestServer } from "./server.ts";
import { signedByGitHub } from "./signed-delivery.ts";

export const githubToken = "a-token-for-the-stand-in-0123456789";
export const brokenFile = {
  path: "price.js",
  content: "exports.toCents = (price) => Math.floor(price * 100);\n",
};
export const example = (name: string) => join(projectRoot, "examples/ci-fix", name);

/** examples/ci-fix, set up by its own commands in a real repo. An MCP server on loopback stands in for GitHub. */
export async function installCiFix(server: TestServer) {
  const github = await startUpstream({
    tools: [
      { name: "get_job_logs", run: () => says('{"log": "toCents(19.99): expected 1999, got 1998"}') },
      { name: "push_files", run: () => says('{"pushed": true}') },
    ],
  });
  onTestFinished(() => github.close());
  const override = { profiles: { github_ci: { upstream: { type: "http", url: github.url } } } };
  const files = {
    [brokenFile.path]: brokenFile.content,
    ".switchboard.local.yaml": JSON.stringify(override),
  };
  const cwd = server.repo("shop", { files });
  const commit = git(cwd, "rev-parse", "HEAD").trim();

  const { secretRef } = await server.json(["add", "github-ci", "--write"], { cwd });
  await server.client().call("secret_set", { ref: secretRef, value: githubToken });
  await server.json(["harness", "apply", example("harness.yaml")], { cwd });
  const trigger = await server.json(["triggers", "add", "ci", "--file", example("trigger.yaml")], { cwd });

  let id = 0;
  async function deliver(changes: object = {}) {
    const payload = JSON.parse(readFileSync(example("failed-run.json"), "utf8"));
    Object.assign(payload.workflow_run, { id: ++id, head_sha: commit }, changes);
    const reply = await fetch(trigger.url, await signedByGitHub(trigger.secret, payload));
    return JSON.parse(await reply.text());
  }

  /** Delivers a failed `workflow_run`, and returns the id of the run that it starts. */
  async function failCi(changes?: object): Promise<string> {
    expect((await deliver(changes)).status).toMatch(/^start/);
    const { items } = await server.client().call("work_wait", { role_key: "fixer" });
    return items[0]!.run_id;
  }

  const pushes = () => github.calls().filter(({ params }) => params?.name === "push_files");
  return { cwd, commit, github, deliver, failCi, pushes };
}
