import fc from "fast-check";
import { expect, test } from "vitest";
import { createStreamRedactor, redactJson, redactText } from "../../core/redact.ts";

const secret = 'tok/en+"9f 8e7&d6é';

test.each([
  ["as it is", secret],
  ["JSON-escaped", JSON.stringify(secret).slice(1, -1)],
  ["JSON-escaped twice", JSON.stringify(JSON.stringify(secret).slice(1, -1)).slice(1, -1)],
  ["URL-encoded", encodeURIComponent(secret)],
  ["form-encoded", new URLSearchParams({ a: secret }).toString().slice(2)],
  ["in base64", Buffer.from(secret).toString("base64")],
  ["in base64url", Buffer.from(secret).toString("base64url")],
])("a secret is hidden %s", (_, spelling) => {
  expect(redactText(`before ${spelling} after`, [secret])).toBe("before [redacted] after");
});

test.each(["", "u:", "us:", "usr:"])(
  "a secret after %j in a longer base64 text cannot be decoded",
  (user) => {
    const hidden = redactText(Buffer.from(`${user}${secret}!`).toString("base64"), [secret]);
    expect(hidden).toMatch(/^.{0,6}\[redacted\].{0,6}$/);
  },
);

test("overlapping secrets leave no part of either", () => {
  expect(redactText("<abcdef>", ["abcd", "cdef", ""])).toBe("<[redacted]>");
});

test("keys, nested strings and numbers are redacted, and __proto__ stays a key", () => {
  const value = JSON.parse('{"s3cret":[{"__proto__":"a s3cret"},123456,7,null,true]}');
  expect(JSON.stringify(redactJson(value, ["s3cret", "123456"]))).toBe(
    '{"[redacted]":[{"__proto__":"a [redacted]"},"[redacted]",7,null,true]}',
  );
});

test("a stream never shows a secret, wherever it is split, and loses no other text", () => {
  const secrets = [secret, "abcab", "cabd"];
  const piece = fc.constantFrom(...secrets, encodeURIComponent(secret), "tok", "ab", " ", "\n");
  fc.assert(
    fc.property(fc.array(piece), fc.integer({ min: 1, max: 9 }), (pieces, size) => {
      const text = pieces.join(".");
      const stream = createStreamRedactor(secrets);
      let shown = "";
      for (let at = 0; at < text.length; at += size) shown += stream.push(text.slice(at, at + size));
      expect(shown + stream.end()).toBe(redactText(text, secrets));
    }),
    { seed: 1 },
  );
});

test("a stream holds back only what could start a secret", () => {
  const stream = createStreamRedactor(["s3cret"]);
  expect(stream.push("Password? s3")).toBe("Password? ");
  expect(stream.push("0!")).toBe("s30!");
});
