import type { Credential } from "./recorder.ts";
import type { Script, Workspace } from "./workspace.ts";

function call({ client, standing, tag }: Workspace) {
  return client.callTool(standing, "svc_read", { tag: tag() });
}

function send({ client, tag }: Workspace, agent: Credential) {
  return client.ask(agent, "agent_send", { channel: "build", content: tag() });
}

/** Tries before, so that the old terms are freshly cached, and then the moment that the brake has answered. */
async function brake(attempt: () => Promise<unknown>, tighten: () => Promise<unknown>): Promise<void> {
  await attempt();
  await tighten();
  await attempt();
}

/** Each has a workspace to itself, named as here, since a brake stops the whole of one. */
export const brakes: Record<string, Script> = {
  async freeze(space) {
    const { client, person, ann } = space;
    const attempt = () => Promise.all([call(space), send(space, ann)]);
    await brake(attempt, () => client.must(person, "freeze_set", {}));
    await client.ask(ann, "freeze_lift", {});
    await client.must(person, "freeze_lift", {});
  },
  async manual(space) {
    const setMode = (value: string) => space.client.must(space.key, "settings_set", { key: "mode", value });
    await brake(
      () => send(space, space.ann),
      () => setMode("manual"),
    );
    await setMode("auto");
  },
  async guardrail(space) {
    await brake(
      () => call(space),
      () => space.register(["svc_read"]),
    );
    await space.register([]);
  },
  async dismissal(space) {
    const agent = await space.enrol(space.tag());
    await brake(
      () => send(space, agent),
      () => space.client.must(space.key, "agent_revoke", { name: agent.id }),
    );
  },
};
