import { parseArgs } from "node:util";
import { buildCli } from "./build-cli.ts";
import { buildLibrary } from "./build-library.ts";
import { buildWeb } from "./build-web.ts";
import { buildWorker } from "./build-worker.ts";

const parts = { cli: buildCli, worker: buildWorker, web: buildWeb, library: buildLibrary };

// `npm run build -- cli` builds one part; without a name, all of them.
const { positionals } = parseArgs({ allowPositionals: true });
const chosen = Object.entries(parts).filter(([name]) => !positionals.length || positionals.includes(name));
if (chosen.length < positionals.length) throw new Error(`The parts are: ${Object.keys(parts).join(", ")}.`);

await Promise.all(chosen.map(([, build]) => build()));
