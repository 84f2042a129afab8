import type { Hono } from "hono";
import { type ErrorCode, hasCode } from "../../core/contract/errors/index.ts";
import type { Principal } from "../../core/contract/principal.ts";
import { d1 } from "../../durable-objects/kernel/d1.ts";
import type { Env } from "../../durable-objects/kernel/env.ts";
import { authenticateBrowser } from "../auth/authenticate.ts";
import { requireOwnOrigin, sessionCookie } from "../auth/session-cookie.ts";
import { dispatch } from "../dispatch.ts";
import { type Http, openContext } from "../http/open-context.ts";
import { readBytes } from "../http/read-body.ts";
import { requireLink } from "./links.ts";
import { confirmPage, signedInPage, signedOutPage, spentLinkPage } from "./pages.ts";
import { sessionLifeMs, startSession } from "./sessions.ts";
import { limitVisitor } from "../auth/rate-limit.ts";

async function unless<Value>(work: Promise<Value>, ...codes: ErrorCode[]): Promise<Value | undefined> {
  try {
    return await work;
  } catch (error) {
    if (hasCode(error, ...codes)) return undefined;
    throw error;
  }
}

export function signedInAs(http: Http): Promise<Principal | undefined> {
  const signedIn = authenticateBrowser(http.env, http.req.raw);
  return unless(signedIn, "unauthenticated", "invalid_token", "credential_revoked");
}

function seeOther(location: string, cookie: string): Response {
  const headers = { location, "set-cookie": cookie, "cache-control": "no-store" };
  return new Response(null, { status: 303, headers });
}

/** Changes nothing, so a chat app's preview of a link does not use it up. */
async function showSignIn(http: Http): Promise<Response> {
  const present = await signedInAs(http);
  const code = http.req.query("code");
  if (code === undefined) return present ? signedInPage(present) : signedOutPage();
  const link = await unless(requireLink(d1(http.env), code), "sign_in_link_invalid");
  if (link) return confirmPage(code, link.person, present);
  return present ? http.redirect("/", 303) : spentLinkPage();
}

async function signIn(http: Http): Promise<Response> {
  const request = http.req.raw;
  limitVisitor(request);
  // The code is the credential here, so a client that is no browser need not name an origin.
  if (request.headers.has("origin")) requireOwnOrigin(request);
  const form = new URLSearchParams(new TextDecoder().decode(await readBytes(request, "request_bytes")));
  const visitor = await openContext(http, { isPublic: true });
  const started = await unless(startSession(visitor, form.get("code") ?? ""), "sign_in_link_invalid");
  if (!started) return spentLinkPage();
  return seeOther(started.next, sessionCookie(request, started.token, sessionLifeMs));
}

async function signOut(http: Http): Promise<Response> {
  requireOwnOrigin(http.req.raw);
  if (await signedInAs(http)) await dispatch(await openContext(http), "session_end", {});
  return seeOther("/sign-in", sessionCookie(http.req.raw, "", 0));
}

export function addSessionRoutes(app: Hono<{ Bindings: Env }>): void {
  app.get("/sign-in", showSignIn);
  app.post("/sign-in", signIn);
  app.post("/sign-out", signOut);
}
