import type { ProfileDefinition } from "../../core/contract/records/profile.ts";
import { isLiveStripeKey } from "../../core/presets/check-credential.ts";
import type { Route } from "../scan/routes.ts";
import { argumentsWithTokens, holdsToken, isSecretName } from "../scan/token-shapes.ts";
import { type Expansion, expandVariables } from "../scan/variables.ts";

/** Why a server must stay where it is. The message never quotes a value. */
export class Unmovable extends Error {}

export interface MovedSecret {
  /** The variable or header that takes it. */
  name: string;
  ref: string;
  /** Undefined when the client takes it from a variable that is not set here. */
  value: string | undefined;
}

export interface Converted {
  upstream: NonNullable<ProfileDefinition["upstream"]>;
  secrets: MovedSecret[];
}

/** Settings whose loss would break the server or, for `enabled_tools`, widen it. */
const unsupportedKeys = ["headersHelper", "http_headers_helper", "oauth", "auth", "envFile", "enabled_tools"];

function fromVariable(name: string, prefix = ""): Expansion {
  const value = process.env[name];
  return { value: value ? prefix + value : undefined, variables: [name] };
}

/** `docker run -e NAME=token` becomes `-e NAME`, which docker fills from its own environment. */
function liftDockerVariables({
  command = "",
  args,
  env,
}: Route["entry"]): Pick<Route["entry"], "args" | "env"> {
  if (!/(?:^|[\\/])(?:docker|podman)(?:\.exe)?$/.test(command)) return { args, env };
  const lifted = { ...env };
  const bare = args.map((arg, index) => {
    const [, name, value = ""] = /^(\w+)=(.*)$/s.exec(arg) ?? [];
    const follows = ["-e", "--env"].includes(args[index - 1] ?? "");
    if (!follows || !name || Object.hasOwn(lifted, name) || !holdsToken(name, value)) return arg;
    lifted[name] = value;
    return name;
  });
  return { args: bare, env: lifted };
}

/** The route as a profile's upstream, with each credential replaced by the ref that `refFor` gives. */
export function convertRoute(route: Route, repoPath: string, refFor: (name: string) => string): Converted {
  const { entry } = route;
  const secrets: MovedSecret[] = [];
  // Codex has no variables in its strings.
  const expand = (text: string): Expansion =>
    route.file.client === "codex" ? { value: text, variables: [] } : expandVariables(text, repoPath);

  /** For the command, arguments and URL, which cannot take a secret ref. */
  function inTheOpen(what: string, texts: string[]): string[] {
    const expansions = texts.map(expand);
    const values = expansions.map(({ value }) => value ?? "");
    if (
      argumentsWithTokens(values).length > 0 ||
      expansions.some(({ variables }) => variables.some(isSecretName))
    ) {
      const home = entry.url ? "a header" : "an environment variable";
      throw new Unmovable(`its ${what} seems to hold a credential. Pass that in ${home} and import again`);
    }
    const unset = expansions.find(({ value }) => value === undefined);
    if (unset) throw new Unmovable(`its ${what} needs ${unset.variables.join(", ")}, not set here`);
    return values;
  }

  function setting(name: string, { value, variables }: Expansion): string | { secretRef: string } {
    const secret = value === undefined || holdsToken(name, value) || variables.some(isSecretName);
    if (!secret || value === "") return value;
    if (value && isLiveStripeKey(value))
      throw new Unmovable(`${name} is a live Stripe key, which is refused`);
    const taken = secrets.filter(({ ref }) => ref.startsWith(refFor(name))).length;
    const ref = taken > 0 ? `${refFor(name)}-${secrets.length + 1}` : refFor(name);
    secrets.push({ name, ref, value });
    return { secretRef: ref };
  }

  function header(
    name: string,
    expansion: Expansion,
    written: string,
  ): string | { secretRef: string; prefix?: string } {
    const prefix = /^(?:Bearer|Basic|token) /i.exec(written)?.[0];
    if (!prefix) return setting(name, expansion);
    const value = setting(name, { value: expansion.value?.slice(prefix.length), variables: ["token"] });
    return typeof value === "string" ? prefix + value : { ...value, prefix };
  }

  const unsupported = unsupportedKeys.find((key) => key in entry);
  if (unsupported) throw new Unmovable(`it uses \`${unsupported}\`, which a profile cannot express`);
  if (entry.type && !/^(?:stdio|http|streamable-?http)$/i.test(entry.type)) {
    throw new Unmovable("its transport is neither stdio nor Streamable HTTP");
  }

  if (entry.url) {
    const [url = ""] = inTheOpen("URL", [entry.url]);
    const { bearer_token: bearer, bearer_token_env_var: bearerVariable } = entry;
    const written = {
      ...entry.headers,
      ...entry.http_headers,
      ...(bearer && { Authorization: `Bearer ${bearer}` }),
    };
    const headers = Object.fromEntries([
      ...Object.entries(written).map(([name, text]) => [name, header(name, expand(text), text)]),
      ...Object.entries(entry.env_http_headers).map(([name, from]) => [
        name,
        setting(name, fromVariable(from)),
      ]),
      ...(bearerVariable
        ? [["Authorization", header("Authorization", fromVariable(bearerVariable, "Bearer "), "Bearer ")]]
        : []),
    ]);
    return { upstream: { type: "http", url, ...(Object.keys(headers).length > 0 && { headers }) }, secrets };
  }

  if (!entry.command) throw new Unmovable("it has neither a command nor a URL");
  const lifted = liftDockerVariables(entry);
  const [command = "", ...args] = inTheOpen("command line", [entry.command, ...lifted.args]);
  const [cwd] = inTheOpen("working folder", entry.cwd ? [entry.cwd] : []);
  const forwarded = entry.env_vars
    .filter((name) => typeof name === "string")
    .filter((name) => process.env[name] || isSecretName(name));
  const env = Object.fromEntries([
    ...forwarded.map((name) => [name, setting(name, fromVariable(name))]),
    ...Object.entries(lifted.env).map(([name, text]) => [name, setting(name, expand(text))]),
  ]);
  const optional = { ...(cwd && { cwd }), ...(Object.keys(env).length > 0 && { env }) };
  return { upstream: { type: "stdio", command, args, ...optional }, secrets };
}
