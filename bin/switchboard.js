#!/usr/bin/env node
// CommonJS (see package.json in this folder), which spares every command the start-up of the ES module loader.
const entry = require("node:path").join(__dirname, "..", "dist", "cli", "main.js");

if (require("node:fs").existsSync(entry)) {
  // Node 22 and later keep compiled code between runs.
  require("node:module").enableCompileCache?.();
  require(entry);
} else {
  console.error("error: Switchboard has not been built. Run `npm run build` in its folder.");
  process.exitCode = 1;
}
