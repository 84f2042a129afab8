/**
 * An id leads to the object that owns it: `PREFIX.OBJECT` or `PREFIX.OBJECT.LOCAL`, as in `m.k3f9x2ab7c`.
 * The dot keeps ids apart from the names that people choose.
 */
export interface ParsedId {
  prefix: string;
  object: string;
  local: string | undefined;
}

const idForm = /^([a-z]{1,4})\.([0-9a-z]{6,32})(?:\.([0-9a-z]{1,32}))?$/;

/** Crockford's base 32, which has no letters that are mistaken for digits. */
const alphabet = "0123456789abcdefghjkmnpqrstvwxyz";

export function formatId(prefix: string, object: string, local?: string | number): string {
  return local === undefined ? `${prefix}.${object}` : `${prefix}.${object}.${local}`;
}

export function parseId(id: string): ParsedId | undefined {
  const [, prefix, object, local] = idForm.exec(id) ?? [];
  return prefix && object ? { prefix, object, local } : undefined;
}

/** One character, and five bits, for each byte. */
export function spellId(bytes: Uint8Array): string {
  return Array.from(bytes, (byte) => alphabet[byte % 32]).join("");
}
