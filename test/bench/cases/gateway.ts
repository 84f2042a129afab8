import { randomUUID } from "node:crypto";
import { startServer } from "../../support/server.ts";
import type { BenchCase } from "../case.ts";
import { callEcho, forwardingFloor, startEchoUpstream } from "../echo-upstream.ts";
import { startFloor } from "../floor.ts";

const target = { p50: 2, rate: 0.5 };

export const benchCase: BenchCase = {
  summary:
    "an allowed, audited tool call with a secret; the floor makes one object write and forwards the request",
  connections: 32,
  targets: { "gateway, 2025-11-25": target, "gateway, 2026-07-28": target },
  async setUp(onEnd) {
    const upstream = await startEchoUpstream();
    onEnd(() => upstream.close());
    const floor = await startFloor(forwardingFloor, { UPSTREAM: upstream.url });
    onEnd(() => floor.close());
    const server = await startServer();
    onEnd(() => server.stop());

    const admin = server.client();
    const repo = "example.com/bench";
    const headers = { Authorization: { secretRef: "bench/token", prefix: "Bearer " } };
    await server.json(["settings", "set", "rate_limit", "off"]);
    await admin.call("secret_set", { ref: "bench/token", value: randomUUID() });
    await admin.call("profile_put", {
      repo,
      name: "bench",
      definition: { upstream: { type: "http", url: upstream.url, headers } },
    });
    const { mandate_id } = await admin.call("mandate_create", {
      repo,
      branch: "main",
      task: "bench",
      agent_role: "bench",
      lease: "1h",
      profiles: ["bench"],
      allow: ["bench_*"],
      deny: ["bench_delete*"],
      gates: [{ toolPattern: "bench_*write*" }],
    });
    const { token } = await admin.call("mandate_token", { mandate_id });
    const gateway = (revision: string) => () => callEcho(`${server.url}/mcp`, "bench_echo", revision, token);
    return {
      floor: () => callEcho(floor.url, "echo", "2025-11-25"),
      "gateway, 2025-11-25": gateway("2025-11-25"),
      "gateway, 2026-07-28": gateway("2026-07-28"),
    };
  },
};
