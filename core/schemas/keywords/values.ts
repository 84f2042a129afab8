import { z } from "zod";
import { isJsonObject } from "../../parse-json.ts";
import { cost } from "../budget.ts";
import { fingerprint } from "../fingerprint.ts";
import { describeValue, shorten } from "../problem.ts";
import type { Check } from "../visit.ts";
import { counted, distinct, forms, type Keyword, keyword, type Keywords } from "./keyword.ts";

const typeName = z.enum(["string", "number", "integer", "boolean", "object", "array", "null"]);

const types: Record<z.infer<typeof typeName>, [string, (value: unknown) => boolean]> = {
  string: ["a string", (value) => typeof value === "string"],
  number: ["a number", Number.isFinite],
  integer: ["an integer", Number.isInteger],
  boolean: ["a boolean", (value) => typeof value === "boolean"],
  object: ["an object", isJsonObject],
  array: ["an array", Array.isArray],
  null: ["null", (value) => value === null],
};

function among(options: unknown[]): Check {
  const isScalar = (value: unknown): boolean => typeof value !== "object" || value === null;
  const scalars = new Set(options.filter(isScalar));
  const structures = new Set(
    options.filter((option) => !isScalar(option)).map((option) => fingerprint(option)),
  );
  const listed = shorten(options.map((option) => JSON.stringify(option)).join(", "), 300);
  const expected = options.length === 1 ? listed : `one of ${listed || "no values"}`;
  return (visit) => {
    const { value } = visit;
    const found = isScalar(value)
      ? scalars.has(value)
      : structures.size > 0 && structures.has(fingerprint(value, visit));
    if (!found) visit.mismatch({ expected, got: describeValue(value), constant: true });
  };
}

function bound(words: string, holds: (value: number, limit: number) => boolean): Keyword {
  return keyword(forms.number, (limit) => (visit) => {
    if (typeof visit.value === "number" && !holds(visit.value, limit)) visit.expected(`${words} ${limit}`);
  });
}

function length(words: string, holds: (length: number, limit: number) => boolean): Keyword {
  return keyword(forms.count, (limit) => (visit) => {
    if (typeof visit.value !== "string") return;
    visit.spend(visit.value.length);
    const codePoints = Array.from(visit.value).length;
    if (!holds(codePoints, limit)) visit.expected(`${words} ${counted(limit, "character")}`, codePoints);
  });
}

/** In decimal, as the numbers were written: in binary, 19.99 is no multiple of 0.01. */
function isMultiple(value: number, divisor: number): boolean {
  if (Number.isSafeInteger(value) && Number.isSafeInteger(divisor)) return value % divisor === 0;
  if (!Number.isFinite(value)) return false;
  const [a, b] = [decimal(value), decimal(divisor)];
  const scaled = ({ digits, exponent }: typeof a): bigint =>
    digits * 10n ** BigInt(exponent - Math.min(a.exponent, b.exponent));
  return scaled(a) % scaled(b) === 0n;
}

function decimal(value: number): { digits: bigint; exponent: number } {
  const [mantissa = "", exponent] = value.toExponential().split("e");
  const [whole, fraction = ""] = mantissa.split(".");
  return { digits: BigInt(`${whole}${fraction}`), exponent: Number(exponent) - fraction.length };
}

export const valueKeywords: Keywords = {
  type: keyword(
    [
      z.union([typeName, z.array(typeName).min(1).refine(distinct)]),
      `one of ${typeName.options.join(", ")}, or an array of distinct ones`,
    ],
    (names) => {
      const allowed = [names].flat().map((name) => types[name]);
      const expected = allowed.map(([words]) => words).join(" or ");
      return (visit) => {
        if (allowed.some(([, test]) => test(visit.value))) return;
        visit.mismatch({ expected, got: describeValue(visit.value), constant: false });
      };
    },
  ),
  const: (option) => among([option]),
  enum: keyword(forms.array, among),
  minimum: bound("at least", (value, limit) => value >= limit),
  maximum: bound("at most", (value, limit) => value <= limit),
  exclusiveMinimum: bound("more than", (value, limit) => value > limit),
  exclusiveMaximum: bound("less than", (value, limit) => value < limit),
  multipleOf: keyword([z.number().positive(), "a number above 0"], (divisor) => (visit) => {
    if (typeof visit.value !== "number") return;
    visit.spend(cost.decimal);
    if (!isMultiple(visit.value, divisor)) visit.expected(`a multiple of ${divisor}`);
  }),
  minLength: length("at least", (actual, limit) => actual >= limit),
  maxLength: length("at most", (actual, limit) => actual <= limit),
  pattern: keyword(forms.string, (source, site) => {
    const pattern = site.pattern(source, "pattern");
    const expected = `text that matches /${shorten(source, 200)}/`;
    return (visit) => {
      const { value } = visit;
      if (pattern && typeof value === "string" && !visit.matches(pattern, value)) visit.expected(expected);
    };
  }),
};
