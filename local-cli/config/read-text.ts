import { readFileSync, statSync } from "node:fs";
import { type ErrorCode, SwitchboardError } from "../../core/contract/errors/index.ts";
import { limits } from "../../core/contract/limits.ts";

export interface Position {
  line: number;
  column: number;
}

/** Names the file and, where it is known, the place in it, in the form that editors link. */
export function fileError(code: ErrorCode, path: string, cause: string, at?: Position): SwitchboardError {
  const place = at ? `${path}, line ${at.line}, column ${at.column}` : path;
  return new SwitchboardError(code, `${place}: ${cause}`, { details: { file: path, ...at } });
}

export function positionAt(text: string, offset: number): Position {
  const before = text.slice(0, offset);
  return { line: before.split("\n").length, column: offset - before.lastIndexOf("\n") };
}

/** A file's text without its byte-order mark, or undefined if there is no such file. */
export function readText(
  path: string,
  code: ErrorCode,
  maxBytes: number = limits.request_bytes,
): string | undefined {
  let bytes: Uint8Array;
  try {
    const stats = statSync(path, { throwIfNoEntry: false });
    if (!stats) return undefined;
    if (stats.isDirectory()) throw new Error("it is a folder");
    if (stats.size > maxBytes) throw new Error(`it is past the limit of ${maxBytes} bytes`);
    bytes = readFileSync(path);
  } catch (error) {
    throw fileError(code, path, `cannot be read: ${error instanceof Error ? error.message : String(error)}.`);
  }
  try {
    return new TextDecoder("utf-8", { fatal: true }).decode(bytes);
  } catch {
    throw fileError(code, path, "this is not UTF-8 text. Save it again as UTF-8.");
  }
}
