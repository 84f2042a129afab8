import { secretSpellings } from "./secret-spellings.ts";

const marker = "[redacted]";

type Span = [start: number, end: number];

/** Callers keep one array for many calls, so its spellings are worked out once. */
const known = new WeakMap<readonly string[], string[]>();

function spellingsOf(secrets: readonly string[]): string[] {
  const spellings = known.get(secrets) ?? [...new Set(secrets.flatMap(secretSpellings))];
  known.set(secrets, spellings);
  return spellings;
}

/** In order, with overlaps joined, so that hiding one secret never leaves the rest of another. */
function findSpans(text: string, spellings: string[]): Span[] {
  const found: Span[] = [];
  for (const spelling of spellings) {
    for (let at = text.indexOf(spelling); at >= 0; at = text.indexOf(spelling, at + spelling.length)) {
      found.push([at, at + spelling.length]);
    }
  }
  const joined: Span[] = [];
  for (const span of found.sort((a, b) => a[0] - b[0])) {
    const last = joined.at(-1);
    if (last && span[0] < last[1]) last[1] = Math.max(last[1], span[1]);
    else joined.push(span);
  }
  return joined;
}

function hide(text: string, spans: Span[]): string {
  let result = "";
  let from = 0;
  for (const [start, end] of spans) {
    result += text.slice(from, start) + marker;
    from = end;
  }
  return result + text.slice(from);
}

/** Hides each secret by value: as it is, JSON-escaped, URL-encoded or in base64. Truncate afterwards, not before. */
export function redactText(text: string, secrets: readonly string[]): string {
  return hide(text, findSpans(text, spellingsOf(secrets)));
}

/** The same for every string, key and number of a JSON value. The value itself is not changed. */
export function redactJson(
  value: Record<string, unknown>,
  secrets: readonly string[],
): Record<string, unknown>;
export function redactJson(value: unknown, secrets: readonly string[]): unknown;
export function redactJson(value: unknown, secrets: readonly string[]): unknown {
  if (secrets.length === 0) return value;
  if (typeof value === "string") return redactText(value, secrets);
  if (typeof value === "number") return secrets.includes(String(value)) ? marker : value;
  if (Array.isArray(value)) return value.map((item: unknown) => redactJson(item, secrets));
  if (typeof value !== "object" || value === null) return value;
  return Object.fromEntries(
    Object.entries(value).map(([key, item]: [string, unknown]) => [
      redactText(key, secrets),
      redactJson(item, secrets),
    ]),
  );
}

export interface StreamRedactor {
  /** Returns what is safe to show now. Only text that could be the start of a secret is held back. */
  push(chunk: string): string;
  /** Returns what was held back. */
  end(): string;
}

/** For decoded text that arrives in pieces, where a secret may be split between them. */
export function createStreamRedactor(secrets: readonly string[]): StreamRedactor {
  const spellings = spellingsOf(secrets);
  let held = "";
  return {
    push(chunk) {
      const text = held + chunk;
      const spans = findSpans(text, spellings);
      const open = Math.min(text.length, ...spellings.map((spelling) => unfinishedAt(text, spelling)));
      const cut = spans.find(([start, end]) => start < open && open < end)?.[0] ?? open;
      held = text.slice(cut);
      return hide(
        text.slice(0, cut),
        spans.filter(([, end]) => end <= cut),
      );
    },
    end() {
      const rest = redactText(held, secrets);
      held = "";
      return rest;
    },
  };
}

/** Where the end of `text` starts to read like `spelling`, or its length if it does not. */
function unfinishedAt(text: string, spelling: string): number {
  const first = spelling.charAt(0);
  let at = text.indexOf(first, Math.max(0, text.length - spelling.length + 1));
  while (at >= 0 && !spelling.startsWith(text.slice(at))) at = text.indexOf(first, at + 1);
  return at < 0 ? text.length : at;
}
