// node scripts/addressed-lock.js FILE writes a copy of package-lock.json with this machine's download addresses.
// The lock file has versions and hashes alone, so npm would first read the whole release history of every package.
// Given addresses, it takes the same tarballs at once. Plain JavaScript, as this runs before anything is installed.
import { execFileSync } from "node:child_process";
import { readFileSync, writeFileSync } from "node:fs";
import { basename } from "node:path";

const registry = execFileSync("npm", ["config", "get", "registry"], { encoding: "utf8" }).replace(
  /\/?\s*$/,
  "",
);
const lock = JSON.parse(readFileSync("package-lock.json", "utf8"));
for (const [path, entry] of Object.entries(lock.packages).filter(([, it]) => it.integrity)) {
  const name = entry.name ?? path.split("node_modules/").at(-1);
  entry.resolved ??= `${registry}/${name}/-/${basename(name)}-${entry.version}.tgz`;
}
writeFileSync(process.argv[2], JSON.stringify(lock));
