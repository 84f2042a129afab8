import { applyD1Migrations } from "cloudflare:test";
import { afterEach, beforeEach, vi } from "vitest";
import { env } from "./env.ts";

await applyD1Migrations(env.DB, env.TEST_MIGRATIONS);

// The test runner permits `new Function`, which production refuses. A real function's constructor still does.
beforeEach(() => void vi.stubGlobal("Function", (() => {}).constructor));
afterEach(() => void vi.unstubAllGlobals());
