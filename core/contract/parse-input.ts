import { z } from "zod";
import { type ErrorCode, SwitchboardError } from "./errors/index.ts";

const shownProblems = 10;

/** Validates outside input, or fails naming each field at fault. */
export function parseInput<Schema extends z.ZodType>(
  schema: Schema,
  value: unknown,
  code: ErrorCode = "invalid_input",
): z.output<Schema> {
  const parsed = schema.safeParse(value);
  if (parsed.success) return parsed.data;
  const problems = parsed.error.issues.slice(0, shownProblems).map((issue) => ({
    path: issue.path.map(String).join(".").slice(0, 200),
    message: ((issue.code === "invalid_key" && issue.issues[0]?.message) || issue.message).slice(0, 500),
  }));
  const text = problems.map(({ path, message }) => (path ? `${path}: ${message}` : message)).join("; ");
  const strayed = parsed.error.issues.some(
    ({ code, path }) => code === "unrecognized_keys" && path.length === 0,
  );
  const known = strayed && schema instanceof z.ZodObject ? Object.keys(schema.shape) : [];
  const hint = known.length > 0 ? `. The fields are: ${known.join(", ")}.` : "";
  throw new SwitchboardError(code, text + hint, { details: { problems } });
}
