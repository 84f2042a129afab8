/** Matches the whole text. `*` stands for any run of characters, and nothing else is special. */
export function matchesGlob(glob: string, text: string): boolean {
  const [first = "", ...middle] = glob.split("*");
  const last = middle.pop();
  if (last === undefined) return glob === text;
  if (!text.startsWith(first)) return false;
  // The earliest place for each piece leaves the most room for the rest, so there is no backtracking.
  let from = first.length;
  for (const piece of middle) {
    const at = text.indexOf(piece, from);
    if (at < 0) return false;
    from = at + piece.length;
  }
  return text.length - last.length >= from && text.endsWith(last);
}

/** Whether all that `narrow` matches is matched by `wide`: a `*` in `narrow` can only fall under one in `wide`. */
export function globCovers(wide: string, narrow: string): boolean {
  return matchesGlob(wide, narrow);
}
