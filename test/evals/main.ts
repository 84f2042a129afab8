import { startServer } from "../support/server.ts";
import { runEval } from "./run-eval.ts";

const server = await startServer({ clock: true });
const { name, passed, score, criteria, stuck, folder } = await runEval(server, process.argv[2] ?? "").finally(
  () => server.stop(),
);
for (const [criterion, met] of Object.entries(criteria))
  console.log(`${met ? "pass" : "FAIL"}  ${criterion}`);
if (stuck) console.log(stuck);
console.log(`fresh-agent-${name}: ${score}. The transcript is in ${folder}.`);
process.exitCode = passed ? 0 : 1;
