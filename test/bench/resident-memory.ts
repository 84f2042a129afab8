import { execFileSync } from "node:child_process";
import type { TestServer } from "../support/server.ts";

/** The resident memory of `switchboard start` and all its descendants, workerd included. */
export function memoryMb(server: TestServer): number {
  const listing = execFileSync("ps", ["-A", "-o", "pid=,ppid=,rss="], { encoding: "utf8" });
  const all = listing.split("\n").map((line) => line.trim().split(/\s+/).map(Number));
  const kibOf = (pid: number | undefined): number =>
    all.reduce(
      (sum, [own, parent, kib = 0]) => sum + (own === pid ? kib : parent === pid ? kibOf(own) : 0),
      0,
    );
  return Math.round((kibOf(server.process?.pid) * 1024) / 1e6);
}
