import { homedir } from "node:os";

/** `${NAME}` and `${NAME:-default}` in Claude Code; `${env:NAME}` and `${input:id}` in Cursor and VS Code. */
const reference = /\$\{(?:env:)?([\w:.-]{1,200}?)(?::-([^}]{0,4096}))?\}/g;

export interface Expansion {
  /** Undefined if a variable has no value here. */
  value: string | undefined;
  variables: string[];
}

/** Fills in a client's variables as the client would, from this process's environment. */
export function expandVariables(text: string, repoPath: string): Expansion {
  const known = new Map([
    ...Object.entries(process.env),
    ["workspaceFolder", repoPath],
    ["userHome", homedir()],
  ]);
  const variables: string[] = [];
  let complete = true;
  const value = text.replaceAll(reference, (_match, name: string, fallback: string | undefined) => {
    variables.push(name);
    const found = known.get(name) || fallback;
    complete &&= found !== undefined;
    return found ?? "";
  });
  return { value: complete ? value : undefined, variables };
}

/** What the file itself spells out: no variables, and no `Bearer` left standing before one. */
export function writtenPart(text: string): string {
  const written = text.replaceAll(reference, "$2");
  return written === text ? text : written.replace(/\b(?:Bearer|Basic|token) ?$/i, "");
}
