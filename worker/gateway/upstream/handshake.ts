import { SUPPORTED_PROTOCOL_VERSIONS } from "@modelcontextprotocol/server";
import { hasCode } from "../../../core/contract/errors/index.ts";
import { clientInfo, modernRevision } from "../../../core/gateway/protocol.ts";
import { upstreamError } from "../../../core/gateway/upstream-error.ts";
import type { Endpoint, Session } from "./endpoint.ts";
import { exchange } from "./exchange.ts";
import { tell } from "./send.ts";

/** Settles on the newest revision that the upstream speaks. */
export async function handshake(endpoint: Endpoint, signal: AbortSignal): Promise<Session> {
  if (await speaksModern(endpoint, signal)) return { revision: modernRevision };
  const { result, sessionId } = await exchange(
    { endpoint, session: undefined, signal },
    { method: "initialize", params: { protocolVersion: "2025-11-25", capabilities: {}, clientInfo } },
  );
  const revision = SUPPORTED_PROTOCOL_VERSIONS.find((known) => known === result.protocolVersion);
  if (!revision) {
    const offered = JSON.stringify(result.protocolVersion);
    throw upstreamError(endpoint, "upstream_invalid_reply", "chose an unknown MCP revision", offered);
  }
  const session = { revision, id: sessionId };
  await tell({ endpoint, session, signal }, { method: "notifications/initialized" });
  return session;
}

async function speaksModern(endpoint: Endpoint, signal: AbortSignal): Promise<boolean> {
  try {
    const session = { revision: modernRevision };
    const { result } = await exchange({ endpoint, session, signal }, { method: "server/discover" });
    return Array.isArray(result.supportedVersions) && result.supportedVersions.includes(modernRevision);
  } catch (error) {
    // Older servers refuse this request in every way imaginable.
    if (hasCode(error, "upstream_error", "upstream_invalid_reply")) return false;
    throw error;
  }
}
