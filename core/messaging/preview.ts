const previewLength = 280;

/** The start of a text, on one line, never cut inside a character. */
export function preview(text: string, length: number = previewLength): string {
  const characters = Array.from(
    text
      .trim()
      .slice(0, length * 4)
      .replace(/\s+/g, " "),
  );
  const cut = characters.length > length || text.trim().length > length * 4;
  return cut
    ? `${characters
        .slice(0, length - 1)
        .join("")
        .toWellFormed()}…`
    : characters.join("");
}
