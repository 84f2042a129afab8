import { isJsonObject } from "../parse-json.ts";

const headerName = /^[\w!#$%&'*+.^`|~-]+$/;
const plainValue = /^[\x21-\x7e](?:[\t\x20-\x7e]*[\x21-\x7e])?$/;

/** MCP 2026-07-28 sends a value that a header cannot hold as it is in a base64 wrapper. */
export function encodeHeaderValue(value: string): string {
  if (plainValue.test(value) && !(value.startsWith("=?base64?") && value.endsWith("?="))) return value;
  const bytes = Array.from(new TextEncoder().encode(value), (byte) => String.fromCharCode(byte));
  return `=?base64?${btoa(bytes.join(""))}?=`;
}

/**
 * The `Mcp-Param-*` headers that a tool's schema asks for with `x-mcp-header`. They are made from the
 * arguments that policy saw and never copied from the caller, so that the two cannot disagree.
 */
export function paramHeaders(schema: unknown, value: unknown): [name: string, value: string][] {
  if (!isJsonObject(schema)) return [];
  if (typeof value === "string" || typeof value === "number" || typeof value === "boolean") {
    const name = schema["x-mcp-header"];
    const usable = typeof name === "string" && headerName.test(name);
    return usable ? [[`Mcp-Param-${name}`, encodeHeaderValue(String(value))]] : [];
  }
  const { properties } = schema;
  if (!isJsonObject(properties) || !isJsonObject(value)) return [];
  return Object.entries(value).flatMap(([key, item]) => paramHeaders(properties[key], item));
}
