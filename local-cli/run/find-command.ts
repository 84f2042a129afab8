import { realpathSync } from "node:fs";
import { basename, delimiter, isAbsolute, join, resolve } from "node:path";
import { isInterpreter } from "../../core/mandates/command-call.ts";
import { isProgram } from "../clients/find-on-path.ts";

/** The file that a command means. Relative entries of PATH are skipped, so no file in the repo stands in for `gh`. */
export function findCommand(command: string, cwd: string): string | undefined {
  const folders = (process.env.PATH ?? "").split(delimiter).filter((folder) => isAbsolute(folder));
  const paths =
    command === basename(command) ? folders.map((folder) => join(folder, command)) : [resolve(cwd, command)];
  return paths
    .flatMap((path) => (process.platform === "win32" ? [`${path}.exe`, path] : path))
    .find(isProgram);
}

/** The shell or interpreter behind a link. BusyBox is not one: it does only what its link is named. */
export function linkedInterpreter(path: string): string | undefined {
  const name = basename(realpathSync(path));
  return name !== "busybox" && isInterpreter(name) ? name : undefined;
}

/** The program that PATH gives this file's name, if that is another one. Rules on the name were written for it. */
export function namesakeOnPath(path: string): string | undefined {
  const installed = findCommand(basename(path), "");
  return installed && realpathSync(installed) !== realpathSync(path) ? installed : undefined;
}
