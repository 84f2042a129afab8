import type { z } from "zod";
import type { Access } from "./principal.ts";

/**
 * One thing that Switchboard can do. Its name is its key in `operations`, and its MCP tool name too.
 * REST, OpenAPI, MCP and the typed client all derive from these declarations.
 */
export interface Operation<Input extends z.ZodObject = z.ZodObject, Output extends z.ZodType = z.ZodType> {
  /** For a tool, written for a model that has read nothing else: when to use it and what to do next. */
  summary: string;
  /** Strict, so that a misspelt restriction is refused instead of dropped. */
  input: Input;
  output: Output;
  access: Access;
  /** Anything else, a read that moves a cursor included, accepts an idempotency key. */
  readOnly: boolean;
  /** Each `:name` in the path is the input field of that name. GET and DELETE take the rest as a query. */
  route: `${"GET" | "POST" | "PUT" | "PATCH" | "DELETE"} /api/${string}`;
  /** Lists the operation over MCP, for the credentials that may call it. */
  toolset?: Toolset;
  /** Its input holds a tool call, so the gateway's larger size limit applies. */
  carriesToolCall?: true;
  /** Its input holds rows of a backup, which have a size limit of their own. */
  carriesBackup?: true;
}

export const toolsets = ["mandate", "agent", "harness", "work", "council", "flow"] as const;
export type Toolset = (typeof toolsets)[number];

export function operation<Input extends z.ZodObject, Output extends z.ZodType>(
  declaration: Operation<Input, Output>,
): Operation<Input, Output> {
  return declaration;
}
