/** A shorter piece of base64 would turn up in unrelated data by chance. */
const shortestFragment = 8;

/** The ways in which a program that echoes `secret` is likely to write it. */
export function secretSpellings(secret: string): string[] {
  if (secret === "") return [];
  const escaped = jsonEscaped(secret);
  const urlEncoded = encodeURIComponent(secret.toWellFormed());
  return [
    secret,
    // A terminal turns each line feed into CR LF.
    secret.replaceAll(/\r?\n/g, "\r\n"),
    escaped,
    jsonEscaped(escaped),
    // PHP escapes slashes; Python escapes what is not ASCII; Go escapes HTML's characters.
    escaped.replaceAll("/", "\\/"),
    escaped.replaceAll(/[\u0080-\uffff]/g, unicodeEscape),
    escaped.replaceAll(/[<>&]/g, unicodeEscape),
    urlEncoded,
    urlEncoded.replaceAll("%2F", "/"),
    urlEncoded.replaceAll(/%[0-9A-F]{2}/g, (escape) => escape.toLowerCase()),
    new URLSearchParams({ s: secret }).toString().slice("s=".length),
    ...base64Spellings(secret).flatMap((text) => [text, text.replaceAll("+", "-").replaceAll("/", "_")]),
  ];
}

function jsonEscaped(text: string): string {
  return JSON.stringify(text).slice(1, -1);
}

function unicodeEscape(unit: string): string {
  return `\\u${unit.charCodeAt(0).toString(16).padStart(4, "0")}`;
}

/**
 * Inside a longer encoded text, such as `user:secret`, a secret starts at one of three offsets. For
 * each, the fragment is the characters that the secret's own bits decide.
 */
function base64Spellings(secret: string): string[] {
  const bytes = Array.from(new TextEncoder().encode(secret), (byte) => String.fromCharCode(byte)).join("");
  const whole = btoa(bytes);
  const fragments = [0, 1, 2].map((offset) =>
    btoa("\0".repeat(offset) + bytes).slice(
      Math.ceil((offset * 8) / 6),
      Math.floor(((offset + bytes.length) * 8) / 6),
    ),
  );
  return [whole, whole.replaceAll("=", ""), ...fragments].filter((text) => text.length >= shortestFragment);
}
