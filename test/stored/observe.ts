import type { Client } from "../../core/contract/client.ts";

const all = { limit: 500 };

/** The duration of an unfinished run grows. */
function timeless(key: string, value: unknown) {
  return key === "duration_seconds" ? undefined : value;
}

function each<Item, Value>(items: Item[], read: (item: Item) => Promise<Value>) {
  return Promise.all(items.map(read));
}

/** A report without its time, reader and signature, which are the exporter's. */
export async function reportOf(client: Client, subject: string) {
  const report = JSON.parse((await client.call("report_export", { subject })).content, timeless);
  return { subject: report.subject, workspace: report.workspace, timeline: report.timeline };
}

/** What a person can read of a workspace, less what depends on the address, the clock or the keyring. */
export async function observe(client: Client): ReturnType<typeof readAll> {
  const text = JSON.stringify(await readAll(client));
  return JSON.parse(text, timeless);
}

async function readAll(client: Client) {
  // This also brings the audit copy up to date.
  await client.call("audit_verify", all);
  const { items: mandates } = await client.call("mandate_list", all);
  const { items: runs } = await client.call("harness_list_runs", all);
  const { items: channels } = await client.call("channel_list", all);
  const conversations = await each(channels, ({ name }) =>
    client.call("conversation_list", { channel: name, status: "all" }),
  );
  return {
    settings: await client.call("settings_get", {}),
    secrets: await client.call("secret_list", {}),
    profiles: await client.call("profile_list", {}),
    contracts: await client.call("contract_list", {}),
    harnesses: await client.call("harness_list", {}),
    flowNodes: await each((await client.call("flow_node_list", {})).items, ({ node_id }) =>
      client.call("flow_node_get", { node_id }),
    ),
    decisions: await client.call("decision_list", { status: "all" }),
    approvals: await client.call("approval_list", {}),
    agents: (await client.call("agent_list", {})).items.map(({ id, name, roles, unread }) => ({
      id,
      name,
      roles,
      unread,
    })),
    mandates,
    channels,
    conversations: await each(
      conversations.flatMap(({ items }) => items),
      async (it) => ({
        ...it,
        list: await client.call("message_list", { conversation: it.conversation }),
        state: await client.call("state_doc_get", { conversation: it.conversation }),
      }),
    ),
    runs: await each(runs, async ({ run_id }) => ({
      run: await client.call("harness_get_run", { run_id }),
      items: await client.call("harness_list_work_items", { run_id }),
    })),
    reports: await each(
      [
        ...runs.map(({ run_id }) => run_id),
        ...mandates.filter((it) => !it.parentMandateUid).map((it) => it.mandateUid),
      ],
      (subject) => reportOf(client, subject),
    ),
    webhook: await client.call("webhook_deliveries", { webhook: "hook" }),
    trigger: await client.call("trigger_deliveries", { trigger: "ci" }),
  };
}
