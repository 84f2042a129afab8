import { cpSync, readFileSync, symlinkSync, writeFileSync } from "node:fs";
import { join } from "node:path";
import { buildSync } from "esbuild";
import { projectRoot } from "./cli.ts";

export interface ClockState {
  offset: number;
  objects: unknown[];
}

/** Copies the build into `folder`. The function that comes back puts the clock in front of its Worker. */
export function copyBuild(folder: string): (state: ClockState) => void {
  for (const part of ["bin", "dist", "package.json"]) {
    cpSync(join(projectRoot, part), join(folder, part), { recursive: true });
  }
  symlinkSync(join(projectRoot, "node_modules"), join(folder, "node_modules"));
  const worker = join(folder, "dist/worker");
  cpSync(join(worker, "index.js"), join(worker, "product.js"));
  const { bindings }: { bindings: { name: string; class_name: string }[] } = JSON.parse(
    readFileSync(join(worker, "config.json"), "utf8"),
  ).durable_objects;

  const entry = [
    `import { clock } from "./clock.js";`,
    `import * as product from "./product.js";`,
    `export * from "./product.js";`,
    `export default clock.wrapWorker(product.default);`,
    ...bindings.map(
      (it) => `export const ${it.class_name} = clock.wrapObject("${it.name}", product.${it.class_name});`,
    ),
  ].join("\n");

  return (state) => {
    writeFileSync(
      join(worker, "clock.js"),
      `import { createClock } from ${JSON.stringify(join(import.meta.dirname, "clock-shim.js"))};
       export const clock = createClock(${JSON.stringify(state)});`,
    );
    buildSync({
      stdin: { contents: entry, resolveDir: worker },
      outfile: join(worker, "index.js"),
      bundle: true,
      format: "esm",
      external: ["cloudflare:*", "node:*", "*.sql"],
      platform: "node",
      logLevel: "error",
    });
  };
}
