import { html, raw } from "hono/html";
import type { Principal } from "../../core/contract/principal.ts";
import { newIdPart } from "../context.ts";
import type { Person } from "./links.ts";

type Markup = ReturnType<typeof html>;

const style = `
  :root { color-scheme: light dark; font: 16px/1.5 system-ui, sans-serif }
  main { max-width: 28rem; margin: 20vh auto 0; padding: 0 1.25rem; overflow-wrap: anywhere }
  h1 { font-size: 1.35rem }
  code { padding: .15em .4em; border-radius: 4px; background: #8883; white-space: nowrap }
  button { padding: .5em 1.2em; border: 0; border-radius: 6px; font: inherit; color: #fff; background: #3b4fd8 }`;

/** A page that a browser loads ahead of time, or in the background, waits until a person looks at it. */
const submitWhenSeen = `
  const submit = () => {
    if (document.hidden) return;
    document.removeEventListener("visibilitychange", submit);
    document.querySelector("button").disabled = true;
    document.forms[0].submit();
  };
  document.addEventListener("visibilitychange", submit);
  submit();`;

async function page(title: string, body: Markup, { status = 200, script = "" } = {}): Promise<Response> {
  const nonce = newIdPart({}, 26);
  const markup = await html`<!doctype html>
    <html lang="en">
      <head>
        <meta charset="utf-8" />
        <meta name="viewport" content="width=device-width, initial-scale=1" />
        <title>${title} · Switchboard</title>
        ${raw(`<style nonce="${nonce}">${style}</style>`)}
      </head>
      <body>
        <main>
          <h1>${title}</h1>
          ${body}
        </main>
        ${script && raw(`<script nonce="${nonce}">${script}</script>`)}
      </body>
    </html>`;
  const headers = {
    "content-type": "text/html; charset=utf-8",
    "content-security-policy":
      `default-src 'none'; style-src 'nonce-${nonce}'; script-src 'nonce-${nonce}'; ` +
      "form-action 'self'; frame-ancestors 'none'; base-uri 'none'",
    // Keeps the code out of Referer. With `no-referrer`, a form's Origin would be `null`.
    "referrer-policy": "strict-origin",
    "cache-control": "no-store",
    "x-robots-tag": "noindex",
  };
  return new Response(markup.toString(), { status, headers });
}

/** It asks first if it would replace another person's session, since anyone can send a link of their own. */
export function confirmPage(code: string, person: Person, present: Principal | undefined): Promise<Response> {
  const replaced = present?.kind === "session" && present.personId !== person.id ? present : undefined;
  const body = html`<p>
      This link signs you in as <b>${person.name}</b> in the workspace <b>${person.workspace}</b>.
    </p>
    ${replaced && html`<p>This browser will no longer be ${replaced.name} in ${replaced.workspace}.</p>`}
    <form method="post" action="/sign-in">
      <input type="hidden" name="code" value="${code}" />
      <button autofocus>Sign in</button>
    </form>`;
  return page("Sign in", body, { script: replaced ? "" : submitWhenSeen });
}

export function signedInPage({ name, workspace }: Principal): Promise<Response> {
  const body = html`<p>You are <b>${name}</b> in the workspace <b>${workspace}</b>.</p>
    <p><a href="/">Open Switchboard</a></p>
    <form method="post" action="/sign-out"><button>Sign out</button></form>`;
  return page("Signed in", body);
}

const howToSignIn = html`<p>
  Run <code>switchboard open</code> in your own terminal, on the machine that has the root key. It makes a
  link that signs you in.
</p>`;

export function signedOutPage(): Promise<Response> {
  return page("Sign in", howToSignIn);
}

export function spentLinkPage(): Promise<Response> {
  return page("This link has been used or has expired", howToSignIn, { status: 410 });
}
