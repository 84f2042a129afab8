import type { Hono } from "hono";
import { type ErrorCode, hasCode } from "../../core/contract/errors/index.ts";
import type { Principal } from "../../core/contract/principal.ts";
import { d1 } from "../../durable-objects/kernel/d1.ts";
import type { Env } from "../../durable-objects/kernel/env.ts";
import { authenticateBrowser } from "../auth/authenticate.ts";
import { limitVisitor } from "../auth/rate-limit.ts";
import { requireOwnOrigin, sessionCookie } from "../auth/session-cookie.ts";
import type { Context } from "../context.ts";
import { dispatch } from "../dispatch.ts";
import { type Http, openContext } from "../http/open-context.ts";
import { readBytes, readJsonBody } from "../http/read-body.ts";
import { acceptInvitation, requireInvitation } from "../people/invitations.ts";
import { beginSignIn, signInWithPasskey } from "../people/passkey-sign-in.ts";
import { requireLink, useLink } from "./links.ts";
import {
  confirmPage,
  joinPage,
  signedInPage,
  signedOutPage,
  spentInvitationPage,
  spentLinkPage,
} from "./pages.ts";
import { sessionLifeMs } from "./start-session.ts";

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
  const request = http.req.raw;
  const present = await signedInAs(http);
  const code = http.req.query("code");
  if (code === undefined) return present ? signedInPage(request, present) : signedOutPage(request, "/");
  const link = await unless(requireLink(d1(http.env), code), "sign_in_link_invalid");
  if (link) return confirmPage(request, code, link.person, present);
  return present ? http.redirect("/", 303) : spentLinkPage(request);
}

async function showInvitation(http: Http): Promise<Response> {
  const code = http.req.query("code") ?? "";
  const invitation = await unless(requireInvitation(d1(http.env), code), "invitation_not_found");
  if (!invitation) return spentInvitationPage(http.req.raw);
  return joinPage(http.req.raw, code, invitation, await signedInAs(http));
}

function openVisit(http: Http): Promise<Context> {
  const request = http.req.raw;
  limitVisitor(request);
  // The request carries its own proof, so a client that is no browser need not name an origin.
  if (request.headers.has("origin")) requireOwnOrigin(request);
  return openContext(http, { isPublic: true });
}

async function postedCode({ request }: Context): Promise<string> {
  const form = new URLSearchParams(new TextDecoder().decode(await readBytes(request, "request_bytes")));
  return form.get("code") ?? "";
}

async function signIn(http: Http): Promise<Response> {
  const visitor = await openVisit(http);
  const started = await unless(useLink(visitor, await postedCode(visitor)), "sign_in_link_invalid");
  if (!started) return spentLinkPage(visitor.request);
  return seeOther(started.next, sessionCookie(visitor.request, started.token, sessionLifeMs));
}

/** Leads to where a passkey is added, without which the new person could not come back. */
async function join(http: Http): Promise<Response> {
  const visitor = await openVisit(http);
  const token = await unless(acceptInvitation(visitor, await postedCode(visitor)), "invitation_not_found");
  if (!token) return spentInvitationPage(visitor.request);
  return seeOther("/settings/account", sessionCookie(visitor.request, token, sessionLifeMs));
}

async function signInByPasskey(http: Http): Promise<Response> {
  const visitor = await openVisit(http);
  const token = await signInWithPasskey(visitor, await readJsonBody(visitor.request, "request_bytes"));
  return http.json({ ok: true }, 200, { "set-cookie": sessionCookie(visitor.request, token, sessionLifeMs) });
}

async function signOut(http: Http): Promise<Response> {
  requireOwnOrigin(http.req.raw);
  if (await signedInAs(http)) await dispatch(await openContext(http), "session_end", {});
  return seeOther("/sign-in", sessionCookie(http.req.raw, "", 0));
}

export function addSessionRoutes(app: Hono<{ Bindings: Env }>): void {
  app.get("/sign-in", showSignIn);
  app.post("/sign-in", signIn);
  app.post("/sign-in/challenge", async (http) => http.json(await beginSignIn(await openVisit(http))));
  app.post("/sign-in/passkey", signInByPasskey);
  app.get("/join", showInvitation);
  app.post("/join", join);
  app.post("/sign-out", signOut);
}
