import { mkdirSync } from "node:fs";
import { availableParallelism } from "node:os";
import { cloudflareTest, readD1Migrations } from "@cloudflare/vitest-plugin";
import { defineConfig } from "vitest/config";
import { offlineWranglerEnv } from "./scripts/offline-wrangler.ts";
import { LongestFirst } from "./test/support/longest-first.ts";

Object.assign(process.env, offlineWranglerEnv);
// The tests in workerd need no build, but the folder of assets must exist.
mkdirSync("dist/web", { recursive: true });

const inWorkerd = ["test/worker/**/*.test.ts", "test/durable-objects/**/*.test.ts"];
// Time-outs only catch hangs; no test asserts a speed.
const patience = { testTimeout: 120_000, hookTimeout: 120_000 };

export default defineConfig({
  test: {
    // More than the cores, as tests spend part of their time waiting.
    maxWorkers: Math.min(availableParallelism() + 2, 6),
    sequence: { sequencer: LongestFirst },
    globalSetup: ["test/web/support/chromium.ts", "test/support/prepared-state.ts"],
    projects: [
      {
        test: {
          name: "node",
          include: ["test/**/*.test.ts"],
          exclude: inWorkerd,
          // Files of one worker share what they import, such as playwright, the MCP SDKs and the contract.
          isolate: false,
          setupFiles: ["test/support/before-each-file.ts"],
          ...patience,
        },
      },
      {
        plugins: [
          cloudflareTest(async () => ({
            wrangler: { configPath: "./wrangler.toml" },
            miniflare: {
              bindings: {
                SWITCHBOARD_ROOT_KEY: "a root key that only the tests use, 0123456789",
                SWITCHBOARD_ALLOW_LOOPBACK: "true",
                SWITCHBOARD_LOG_REQUESTS: "false",
                TEST_MIGRATIONS: await readD1Migrations("migrations/d1"),
              },
            },
          })),
        ],
        test: {
          name: "workerd",
          include: inWorkerd,
          // Loading the Worker takes seconds, so files share it. Each test has a workspace of its own.
          isolate: false,
          setupFiles: ["test/worker/support/setup.ts"],
          ...patience,
        },
      },
    ],
  },
});
