import { applyEdits, createScanner, findNodeAtLocation, modify, parseTree } from "jsonc-parser";

/** The offset of the comma that is the next token from `offset`, comments aside. */
function commaAfter(text: string, offset: number): number | undefined {
  const scanner = createScanner(text, true);
  scanner.setPosition(offset);
  scanner.scan();
  return text[scanner.getTokenOffset()] === "," ? scanner.getTokenOffset() : undefined;
}

/** The library's own removal also takes the comments between a property and its neighbour. */
function removeProperty(text: string, keys: string[]): string {
  const root = parseTree(text, [], { allowTrailingComma: true });
  const property = root && findNodeAtLocation(root, keys)?.parent;
  if (!property) return text;
  const siblings = property.parent?.children ?? [];
  const previous = siblings[siblings.indexOf(property) - 1];
  const end = property.offset + property.length;
  const comma = commaAfter(text, end) ?? (previous && commaAfter(text, previous.offset + previous.length));
  const ownsLine = /^,?[ \t]*\r?\n/.test(text.slice(end));
  const start = ownsLine ? text.slice(0, property.offset).trimEnd().length : property.offset;
  return applyEdits(text, [
    { offset: start, length: end - start, content: "" },
    ...(comma === undefined ? [] : [{ offset: comma, length: 1, content: "" }]),
  ]);
}

/** Sets the value at `keys`, or removes it if undefined, in the file's own indentation. */
export function editJson(text: string, keys: string[], value: unknown): string {
  if (value === undefined) return removeProperty(text, keys);
  const indent = /^[ \t]+(?=")/m.exec(text)?.[0] ?? "  ";
  const formattingOptions = { insertSpaces: !indent.startsWith("\t"), tabSize: indent.length };
  const start = parseTree(text) ? text : `${text.trim() && `${text.trimEnd()}\n`}{}\n`;
  return applyEdits(start, modify(start, keys, value, { formattingOptions }));
}
