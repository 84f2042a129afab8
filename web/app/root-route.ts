import { createRootRoute } from "@tanstack/react-router";
import { Shell } from "./shell.tsx";

export const rootRoute = createRootRoute({ component: Shell });

/** Reads the named query parameters as text, for a route's `validateSearch`. */
export function textParams<Name extends string>(
  ...names: Name[]
): (search: Record<string, unknown>) => { [Key in Name]?: string } {
  return (search) => {
    const params: { [Key in Name]?: string } = {};
    for (const name of names) {
      const value = search[name];
      params[name] = typeof value === "string" && value ? value : undefined;
    }
    return params;
  };
}
