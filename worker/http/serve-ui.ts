import type { Http } from "./open-context.ts";
import { signedOutPage } from "../sessions/pages.ts";
import { signedInAs } from "../sessions/routes.ts";

const policy = [
  "default-src 'none'",
  "script-src 'self'",
  "style-src 'self'",
  "img-src 'self'",
  "font-src 'self'",
  "connect-src 'self'",
  "form-action 'self'",
  "base-uri 'none'",
  "frame-ancestors 'none'",
].join("; ");

const pageHeaders = {
  "content-type": "text/html; charset=utf-8",
  "content-security-policy": policy,
  "cross-origin-opener-policy": "same-origin",
  "referrer-policy": "same-origin",
  "x-content-type-options": "nosniff",
  "x-frame-options": "DENY",
  "cache-control": "no-store",
};

const filePath = /^\/(?:assets\/[\w.-]+|theme\.js|passkey\.js|icon\.svg)$/;
const machinePath = /^\/(?:api|mcp|\.well-known)(?:\/|$)/;

/** A file of the web UI or, for any address that a browser opens, its one page. */
export async function serveUi(http: Http): Promise<Response | undefined> {
  const { path, method, raw } = http.req;
  if (method !== "GET" && method !== "HEAD") return undefined;
  if (filePath.test(path)) {
    // A copy, whose headers can take the request's id.
    const file = await http.env.ASSETS.fetch(raw);
    return new Response(file.body, file);
  }
  const isPage =
    path === "/" || (!machinePath.test(path) && http.req.header("accept")?.includes("text/html"));
  if (!isPage) return undefined;
  if (!(await signedInAs(http))) return signedOutPage(raw);
  const page = await http.env.ASSETS.fetch(new URL("/index.html", raw.url));
  return new Response(page.body, { status: page.status, headers: pageHeaders });
}
