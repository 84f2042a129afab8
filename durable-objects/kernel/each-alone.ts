import { type Result, SwitchboardError } from "../../core/contract/errors/index.ts";
import { logError } from "./log-error.ts";

/** The answers of commands that came in one request. An unexpected error in one fails only that one. */
export function eachAlone<Value>(commands: Promise<Result<Value>>[]): Promise<Result<Value>[]> {
  const failure = (error: unknown): Result<Value> => {
    logError("a command among others", error);
    return new SwitchboardError("internal_error").toFailure();
  };
  return Promise.all(commands.map((command) => command.catch(failure)));
}
