interface Searchable {
  name: string;
  title?: string | undefined;
  description?: string | undefined;
}

/** The tools that mention any word of `query`, best first. A word counts for more in a name than in a description. */
export function searchTools<Tool extends Searchable>(tools: Tool[], query: string): Tool[] {
  const asked = query.trim().toLowerCase();
  const words = asked.match(/[\p{L}\p{N}]+/gu) ?? [];
  if (words.length === 0) return tools;
  const score = (tool: Tool): number => {
    const name = tool.name.toLowerCase();
    if (name === asked) return Number.MAX_SAFE_INTEGER;
    const prose = `${tool.title ?? ""} ${tool.description ?? ""}`.toLowerCase();
    return words.reduce(
      (sum, word) => sum + (name.includes(word) ? 3 : 0) + (prose.includes(word) ? 1 : 0),
      0,
    );
  };
  return tools
    .map((tool) => ({ tool, points: score(tool) }))
    .filter(({ points }) => points > 0)
    .sort((a, b) => b.points - a.points)
    .map(({ tool }) => tool);
}
