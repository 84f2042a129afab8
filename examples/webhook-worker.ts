// The publisher of ci-fix, woken by webhooks. It needs no model and no checkout. README.md has the commands.
import { createServer } from "node:http";
import { text } from "node:stream/consumers";
import { Webhook } from "standardwebhooks";
import { createClient } from "switchboard/client";
import { approvalRequest, hasCode, type OutputOf, webhookEvent } from "switchboard/contract";

const { SWITCHBOARD_URL: url, SWITCHBOARD_TOKEN: token, WEBHOOK_SECRET: secret, PORT = "8790" } = process.env;
if (!url || !token || !secret) throw new Error("Set SWITCHBOARD_URL, SWITCHBOARD_TOKEN and WEBHOOK_SECRET.");
const client = createClient({ url, token });
const webhook = new Webhook(secret);

/** Does the role's job and returns the outcome. Replace it to serve another role. */
async function push(work: OutputOf<"work_get_context">): Promise<string> {
  const { owner, repo } = work.run_input ?? {};
  const { summary: message, files } = work.all_steps?.findLast(({ node }) => node === "fix")?.output ?? {};
  const mandate = { mandate_id: work.mandate_id ?? undefined };
  const call = {
    name: "github_ci_push_files",
    arguments: { owner, repo, branch: work.branch, message, files },
  };
  try {
    const result = await client.call("mandate_call", { ...mandate, ...call });
    if (result.isError) throw new Error(JSON.stringify(result.content));
    return "pushed";
  } catch (error) {
    if (!hasCode(error, "approval_required")) throw error;
    // The lease stands still while a person decides, so waiting takes no heartbeat.
    const { id: request_id } = approvalRequest.parse(error.details?.request);
    let answer;
    do answer = await client.call("mandate_wait", { request_id });
    while (answer.status === "pending" || answer.frozen);
    return push(work);
  }
}

async function take(work_item_id: string): Promise<void> {
  await client.call("work_claim", { work_item_id });
  try {
    const outcome = await push(await client.call("work_get_context", { work_item_id }));
    await client.call("work_complete", { work_item_id, outcome });
  } catch (error) {
    const declined = hasCode(error, "approval_denied", "approval_expired");
    if (declined) await client.call("work_complete", { work_item_id, outcome: "declined" });
    else await client.call("work_fail", { work_item_id, reason: String(error).slice(0, 500) });
  }
}

createServer((request, response) => {
  text(request)
    .then((body) => {
      const headers = Object.entries(request.headers).map(([name, value]) => [name, String(value)]);
      const event = webhookEvent.parse(webhook.verify(body, Object.fromEntries(headers)));
      // Answer first: the next event is not sent until this one has been taken.
      response.writeHead(204).end();
      if (event.type !== "work.available" && event.type !== "work.unclaimed") return;
      if (event.data.role_key === "publisher") take(event.data.work_item_id).catch(console.error);
    })
    .catch(() => response.writeHead(400).end());
}).listen(Number(PORT), "127.0.0.1", () => console.log(`Waiting for webhooks on port ${PORT}.`));
