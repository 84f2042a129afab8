import { join } from "node:path";
import { copyBuild } from "../../support/clocked-build.ts";
import { applyBreak, type Break, spacedOut } from "./breaks.ts";

/** Copies the build into `folder`, puts the faults in front of its Worker, and returns the path of its CLI. */
export function faultyBuild(folder: string, broken?: Break): string {
  const edit = (bundle: string) => (broken ? applyBreak(spacedOut(bundle), broken) : bundle);
  copyBuild(folder, { file: join(import.meta.dirname, "fault-shim.js"), factory: "createFaults" }, edit)({});
  return join(folder, "bin/switchboard.js");
}
