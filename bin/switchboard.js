#!/usr/bin/env node
// Node 22 and later keep compiled code between runs, which shortens every start.
process.getBuiltinModule("node:module").enableCompileCache?.();

const entry = new URL("../dist/cli/main.js", import.meta.url);
if (process.getBuiltinModule("node:fs").existsSync(entry)) {
  await import(entry.href);
} else {
  console.error("error: Switchboard has not been built. Run `npm run build` in its folder.");
  process.exitCode = 1;
}
