import * as jsonc from "jsonc-parser";
import { isAlias, isMap, isNode, isScalar, isSeq, parseDocument, visit } from "yaml";
import type { ErrorCode } from "../../core/contract/errors/index.ts";
import { fileError, type Position, positionAt, syntaxError } from "./read-text.ts";

export type KeyPath = readonly PropertyKey[];

/** A parsed YAML or JSON file that can still say where each value stood. */
export interface DataFile {
  path: string;
  /** An empty file reads as `{}`. */
  value: unknown;
  /** The place of the deepest part of `keys` that the file has, and how deep that is. */
  locate(keys: KeyPath): { depth: number; at: Position };
}

export interface ReadOptions {
  /** The code of every failure. */
  code: ErrorCode;
  /** Reads YAML scalars as typed, so `PORT: 8080` and `ref: 1.10` are strings. */
  scalarsAsText?: boolean;
}

export function parseJson(path: string, text: string, code: ErrorCode): DataFile {
  const errors: jsonc.ParseError[] = [];
  const root = jsonc.parseTree(text, errors, { allowTrailingComma: true, allowEmptyContent: true });
  const [error] = errors;
  if (error) {
    const cause = jsonc.printParseErrorCode(error.error).replaceAll(/(?<!^)[A-Z]/g, " $&");
    throw syntaxError(
      code,
      path,
      text,
      `not valid JSON: ${cause.toLowerCase()}`,
      positionAt(text, error.offset),
    );
  }
  // Parsers disagree on which of two equal keys wins, and one of them may be a deny list.
  const nodes = root ? [root] : [];
  for (const node of nodes) {
    const seen = new Set<unknown>();
    for (const child of node.children ?? []) {
      nodes.push(child);
      if (child.type !== "property") continue;
      const key: unknown = child.children?.[0]?.value;
      if (seen.has(key)) {
        throw fileError(
          code,
          path,
          `the key "${String(key)}" is given twice.`,
          positionAt(text, child.offset),
        );
      }
      seen.add(key);
    }
  }
  return {
    path,
    value: root ? jsonc.getNodeValue(root) : {},
    locate(keys) {
      const segments = keys.map((key) => (typeof key === "number" ? key : String(key)));
      for (let depth = keys.length; root && depth > 0; depth--) {
        const node = jsonc.findNodeAtLocation(root, segments.slice(0, depth));
        if (node) return { depth, at: positionAt(text, node.offset) };
      }
      return { depth: 0, at: positionAt(text, root?.offset ?? 0) };
    },
  };
}

export function parseYaml(path: string, text: string, { code, scalarsAsText }: ReadOptions): DataFile {
  const document = parseDocument(text, {
    merge: true,
    prettyErrors: false,
    logLevel: "error",
    ...(scalarsAsText && { schema: "failsafe", customTags: ["null"] }),
  });
  const [error] = document.errors;
  if (error) {
    const cause = error.code === "MULTIPLE_DOCS" ? "a second document starts here" : error.message;
    throw syntaxError(code, path, text, `not valid YAML: ${cause}`, positionAt(text, error.pos[0]));
  }
  visit(document, {
    Alias(_key, alias, ancestors) {
      const target = alias.resolve(document);
      if (target && !ancestors.includes(target)) return;
      const cause = target
        ? `the alias *${alias.source} contains itself.`
        : `no anchor comes before *${alias.source}. Put a pattern that starts with * in quotes.`;
      throw fileError(code, path, cause, positionAt(text, alias.range?.[0] ?? 0));
    },
  });
  return {
    path,
    value: document.toJS({ maxAliasCount: 2000 }) ?? {},
    locate(keys) {
      let node: unknown = document.contents;
      let offset = document.contents?.range[0] ?? 0;
      let depth = 0;
      for (const key of keys) {
        if (isAlias(node)) node = node.resolve(document);
        const pair = isMap(node)
          ? node.items.find((item) => isScalar(item.key) && String(item.key.value) === String(key))
          : undefined;
        const start: unknown = isSeq(node) ? node.items[Number(key)] : pair?.key;
        if (!isNode(start)) break;
        offset = start.range?.[0] ?? offset;
        node = pair ? pair.value : start;
        depth++;
      }
      return { depth, at: positionAt(text, offset) };
    },
  };
}
