import { writeFileSync } from "node:fs";
import { join } from "node:path";
import { describe, expect, test } from "vitest";
import { type Desk, unattended, useDesks } from "./desk.ts";
import { clientNames } from "./programs.ts";

const { server, deskFor } = useDesks();

function grant({ switchboard }: Desk) {
  const terms = ["--agent", "coder", "--profiles", "tracker", "--branch", "main", "--lease", "1h"];
  const policy = ["--deny-tool", "*_delete_*", "--require-approval-tool", "*_close_*"];
  return switchboard("mandate", "create", "tidy", ...terms, ...policy);
}

async function callAndRecover({ model, call, upstream, switchboard }: Desk) {
  const arrived = () => upstream.calls().map(({ params }) => params?.name);
  expect(await call("tracker_read_ticket", { ticket: "Zürich 1" })).toBe("Did read Zürich 1.");
  await expect(model.find("tracker_delete_ticket")).rejects.toThrow("Expected one tool");

  const refusal = JSON.parse(await call("tracker_close_ticket", { ticket: "T-2" }));
  expect(refusal.code).toBe("approval_required");
  expect(arrived()).toEqual(["read_ticket"]);

  // The tool to wait with and the id to wait for both come from the advice that the model was shown.
  const advice = refusal.nextActions.join(" ");
  const [waitTool] = /mandate_\w+/.exec(advice)!;
  const { request_id } = refusal;
  expect(advice).toContain(request_id);
  const [decided] = await Promise.all([call(waitTool, { request_id }), switchboard("approve", request_id)]);
  expect(decided).toContain('"approved"');

  expect(await call("tracker_close_ticket", { ticket: "T-2" })).toBe("Did close T-2.");
  expect(await call("tracker_close_ticket", { ticket: "T-2" })).toContain("approval_required");
  expect(arrived()).toEqual(["read_ticket", "close_ticket"]);
  const { entries } = await switchboard("logs", "--mandate", "tidy");
  expect(entries.map(({ toolName, status }) => `${toolName} ${status}`)).toEqual([
    "tracker_read_ticket ok",
    "tracker_close_ticket error",
    "tracker_close_ticket ok",
    "tracker_close_ticket error",
  ]);
}

test("Codex is run here just as install advises", async () => {
  const { notes } = await (await deskFor("codex")).switchboard("install", "codex");
  expect(notes.join()).toContain(`codex ${unattended.codex.join(" ")}`);
});

describe.each(clientNames)("%s", (client) => {
  test("set up by install, makes a mandated call and recovers from approval_required", async () => {
    const desk = await deskFor(client);
    expect((await desk.switchboard("install", client, "--write")).action).toBe("created");
    await grant(desk);
    await desk.turn(() => callAndRecover(desk));
  });

  test("still gets its tools in the first turn when the bridge is slow to start", async () => {
    const desk = await deskFor(client);
    const slow = join(desk.cwd, "slow");
    writeFileSync(slow, '#!/bin/sh\nsleep 6\nexec switchboard "$@"\n', { mode: 0o755 });
    await desk.switchboard("install", client, "--write", "--command", slow);
    await grant(desk);
    await desk.turn(async () => {
      expect(await desk.call("tracker_read_ticket", { ticket: "T-1" })).toBe("Did read T-1.");
    });
  });

  test("calls and recovers over HTTP too, with a mandate's token and no bridge", async () => {
    const desk = await deskFor(client);
    await grant(desk);
    desk.env.MANDATE_TOKEN = (await desk.switchboard("mandate", "token", "tidy")).token;
    const add = {
      claude: `claude mcp add --transport http switchboard ${server.url}/mcp --header 'Authorization: Bearer \${MANDATE_TOKEN}'`,
      codex: `codex mcp add switchboard --url ${server.url}/mcp --bearer-token-env-var MANDATE_TOKEN`,
    };
    expect(await server.shell(add[client], desk)).toMatchObject({ code: 0 });
    await desk.turn(() => callAndRecover(desk));
  });
});
