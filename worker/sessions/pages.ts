import { html } from "hono/html";
import type { Principal } from "../../core/contract/principal.ts";
import { page } from "../http/page.ts";
import type { Person } from "./links.ts";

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
