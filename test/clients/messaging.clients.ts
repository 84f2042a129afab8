import { randomUUID } from "node:crypto";
import { expect, test } from "vitest";
import { eventually } from "../support/running-cli.ts";
import { unattended, useDesks } from "./desk.ts";

const { server, deskFor } = useDesks();

test("Claude Code writes to Codex, goes idle, and is woken by the answer", async () => {
  const [claude, codex] = [await deskFor("claude"), await deskFor("codex")];
  await claude.switchboard("install", "--agent", "back");
  await codex.switchboard("install", "codex", "--agent", "front");
  const question = `Is ${randomUUID()} yours?`;

  const streams = ["--input-format", "stream-json", "--output-format", "stream-json", "--verbose"];
  const session = await claude.start("claude", [...unattended.claude, ...streams]);
  session.child.stdin.write(
    `${JSON.stringify({ type: "user", message: { role: "user", content: "Ask." } })}\n`,
  );
  await claude.model.asked();
  const self = /You are the Switchboard agent "(\w+)"/.exec(claude.model.sees())?.[1];
  expect(self).toBe("back");
  const agents: { name: string }[] = JSON.parse(await claude.call("agent_list_agents")).items;
  await claude.call("agent_dm", { to: agents.find(({ name }) => name !== self)?.name, content: question });
  claude.model.say("I have asked.");
  await expect.poll(() => session.stdout, eventually).toContain('"type":"result"');
  const whenIdle = claude.model.requests();

  await codex.turn(async () => {
    expect(codex.model.sees()).toContain("switchboard/SKILL.md");
    const [message] = JSON.parse(await codex.call("agent_read")).items;
    expect(message).toMatchObject({ from: "back", content: question });
    expect(claude.model.requests()).toBe(whenIdle);
    await codex.call("agent_dm", { to: message.from, content: `Yes to: ${message.content}` });
  });

  await claude.model.asked();
  const [, tool] = /Switchboard has something new for back in \S+ Call (\w+)/.exec(claude.model.sees())!;
  expect(claude.model.sees()).not.toContain("Yes to:");
  expect(JSON.parse(await claude.call(tool!)).items).toMatchObject([
    { from: "front", content: `Yes to: ${question}` },
  ]);
  claude.model.say("It is theirs.");
  await expect.poll(() => session.stdout, eventually).toContain("It is theirs.");
});

const forms = { mandates: ["claude", "--write"], messaging: ["--agent", "both"] };

test.each([
  ["mandates", "messaging"],
  ["messaging", "mandates"],
] as const)("installing %s then %s leaves Claude Code one entry, which serves both", async (...order) => {
  const desk = await deskFor("claude");
  for (const form of order) await desk.switchboard("install", ...forms[form]);
  // Codex's entry is the same command, and must not confuse the bridge.
  await desk.switchboard("install", "codex", "--write");
  await desk.switchboard("grant", "--profiles", "tracker");
  const { stdout } = await server.shell("claude mcp list", desk);
  expect(stdout.match(/^switchboard:/gm)).toHaveLength(1);
  expect(stdout).not.toMatch(/scopes/i);
  await desk.turn(async () => {
    expect(await desk.call("tracker_read_ticket", { ticket: "T-1" })).toBe("Did read T-1.");
    expect(await desk.call("agent_send", { channel: "team", content: "Read it." })).toContain('"delivered"');
  });

  await desk.switchboard("uninstall");
  await desk.turn(async () => {
    expect(await desk.call("tracker_read_ticket", { ticket: "T-2" })).toBe("Did read T-2.");
    await expect(desk.model.find("agent_send")).rejects.toThrow("Expected one tool");
  });
});
