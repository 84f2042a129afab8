import { createClient } from "../../core/contract/client.ts";
import type { TestServer } from "./server.ts";

/** The owner's browser session, by way of `switchboard open`: a typed client that has only the cookie. */
export async function signIn(server: TestServer) {
  const { origin, searchParams } = new URL((await server.json(["open", "--print"])).url);
  const answer = await fetch(`${origin}/sign-in`, { method: "POST", body: searchParams, redirect: "manual" });
  const cookie = answer.headers.get("set-cookie")!.split(";")[0]!;
  const client = createClient({
    url: origin,
    transport: (url, init) => fetch(url, { ...init, headers: { ...init.headers, cookie, origin } }),
  });
  return { cookie, ...client };
}
