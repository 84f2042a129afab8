import { Webhook } from "standardwebhooks";

const encoder = new TextEncoder();

/** A delivery as GitHub sends it, signed with WebCrypto and so with none of the code under test. */
export async function signedByGitHub(
  secret: string,
  payload: unknown,
  { event = "workflow_run", id = crypto.randomUUID() as string, form = false } = {},
) {
  const json = typeof payload === "string" ? payload : JSON.stringify(payload);
  const body = form ? new URLSearchParams({ payload: json }).toString() : json;
  const algorithm = { name: "HMAC", hash: "SHA-256" };
  const key = await crypto.subtle.importKey("raw", encoder.encode(secret), algorithm, false, ["sign"]);
  const digest = new Uint8Array(await crypto.subtle.sign("HMAC", key, encoder.encode(body)));
  const headers: Record<string, string> = {
    "content-type": form ? "application/x-www-form-urlencoded" : "application/json",
    "x-github-event": event,
    "x-github-delivery": id,
    "x-hub-signature-256": `sha256=${Array.from(digest, (byte) => byte.toString(16).padStart(2, "0")).join("")}`,
  };
  return { method: "POST", headers, body };
}

export function signedByStandard(
  secret: string,
  payload: unknown,
  { id = crypto.randomUUID() as string, at = Date.now() } = {},
) {
  const body = JSON.stringify(payload);
  const headers: Record<string, string> = {
    "content-type": "application/json",
    "webhook-id": id,
    "webhook-timestamp": String(Math.floor(at / 1000)),
    "webhook-signature": new Webhook(secret).sign(id, new Date(at), body),
  };
  return { method: "POST", headers, body };
}

/** The fields of GitHub's `workflow_run` payload that triggers usually read. */
export function workflowRun({
  id = 1,
  branch = "main",
  conclusion = "failure",
  repo = "https://example.test/acme/shop",
} = {}) {
  return {
    action: "completed",
    workflow_run: { id, name: "CI", conclusion, head_branch: branch, head_sha: "ab12".repeat(10) },
    repository: { full_name: new URL(repo).pathname.slice(1), html_url: repo, default_branch: "main" },
  };
}
