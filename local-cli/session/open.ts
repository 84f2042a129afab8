import { hasCode, SwitchboardError } from "../../core/contract/errors/index.ts";
import type { Output } from "../action.ts";
import { enclosingAgent } from "../connection/inside-agent.ts";
import type { Context } from "../context.ts";
import { paragraphs } from "../output/layout.ts";
import { printNotice } from "../output/print.ts";
import { localRootKey, requestSignInLink } from "./sign-in-link.ts";
import { openBrowser } from "./open-browser.ts";

interface OpenOptions {
  print?: boolean;
  workspace: string;
}

function refuseInsideAgent(): void {
  const agent = enclosingAgent();
  if (!agent) return;
  throw new SwitchboardError(
    "person_required",
    `This command is running inside an agent (${agent}), and a sign-in link would let it act as a person.`,
    { nextActions: ["Ask the person you work for to sign in from their own terminal."] },
  );
}

export async function openCommand(
  context: Context,
  path: string | undefined,
  options: OpenOptions,
): Promise<Output> {
  refuseInsideAgent();
  // The local root key goes only where the stored key would. Elsewhere, SWITCHBOARD_TOKEN may be a root key.
  const server = context.connection();
  const token = server.stored ? localRootKey(context.configDir) : server.token;
  const link = await requestSignInLink({ url: server.url, token, workspace: options.workspace }, path).catch(
    (error: unknown) => {
      if (hasCode(error, "unauthenticated", "forbidden")) return undefined;
      throw error;
    },
  );
  const url = link?.url ?? `${server.url}/sign-in`;
  if (!link)
    printNotice("Only the root key makes a sign-in link, and it is not here. This is the sign-in page.");
  if (!options.print) openBrowser(url);
  return {
    json: { ok: true, url, oneTime: link !== undefined, expiresAt: link?.expires_at ?? null },
    text: () =>
      options.print || !link
        ? url
        : paragraphs(
            `Opening this link, which signs you in as ${link.person}, once, within ten minutes:`,
            `  ${url}`,
          ),
  };
}
