// npm runs this before it packs the project or installs it from git. Plain JavaScript, as Node may be 20 here.
import { execFileSync } from "node:child_process";
import { existsSync } from "node:fs";

const { INIT_CWD, npm_command: command, npm_execpath: npmEntry } = process.env;

function npm(...args) {
  // Output goes to stderr, since `npm pack` prints its result on stdout.
  execFileSync(process.execPath, [npmEntry, ...args], { stdio: ["ignore", 2, 2] });
}

// Installing a checkout's own dependencies builds nothing; `npm start` and `npm test` do.
const isOwnInstall = INIT_CWD === process.cwd() && command !== "pack" && command !== "publish";

if (!isOwnInstall) {
  // A global install from git leaves the clone without its development dependencies.
  if (!existsSync("node_modules/wrangler"))
    npm("install", "--global=false", "--include=dev", "--no-save", "--prefix=.");
  npm("run", "build", "--global=false", "--prefix=.");
}
