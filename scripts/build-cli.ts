import { rm } from "node:fs/promises";
import { build } from "esbuild";

const outdir = "dist/cli";

/** One small entry, and a chunk for each `import()`, so that a command loads only what it uses. */
export async function buildCli(): Promise<void> {
  await rm(outdir, { recursive: true, force: true });
  await build({
    entryPoints: { main: "local-cli/main.ts", runtime: "local-cli/server/runtime.ts" },
    outdir,
    bundle: true,
    splitting: true,
    format: "esm",
    platform: "node",
    target: "node20.19",
    // jsonc-parser's `main` is a UMD file whose requires cannot be followed.
    mainFields: ["module", "main"],
    external: ["miniflare"],
    loader: { ".md": "text", ".yaml": "text" },
    minifyWhitespace: true,
    minifySyntax: true,
    // Bundled CommonJS packages still require Node's own modules.
    banner: { js: 'const require = process.getBuiltinModule("node:module").createRequire(import.meta.url);' },
    logLevel: "warning",
  });
}
