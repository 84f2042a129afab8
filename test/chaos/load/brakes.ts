import { setTimeout as sleep } from "node:timers/promises";
import { clockSlackMs } from "../history.ts";
import type { Credential } from "./recorder.ts";
import type { Script, Workspace } from "./workspace.ts";

type Attempt = (tag: string) => Promise<unknown>;

interface Brake {
  attempts: Attempt[];
  tighten(): Promise<unknown>;
  lift?(): Promise<unknown>;
}

const pauseMs = 200;

function call({ client, standing }: Workspace): Attempt {
  return (tag) => client.callTool(standing, "svc_read", { tag });
}

function send({ client }: Workspace, agent: Credential): Attempt {
  return (content) => client.ask(agent, "agent_send", { channel: "build", content });
}

/**
 * Tries before, so that the old terms are freshly cached; all the while that the brake is put on; and the moment
 * that it has answered. One more of each kind reads the old terms, and reaches its object only after that answer.
 * Resolves with whether any did, since a kill or an eviction ends the delay.
 */
async function putOn({ tag, delays }: Workspace, brake: Brake): Promise<boolean> {
  const tryAll = () => Promise.all(brake.attempts.map((attempt) => attempt(tag())));
  await tryAll();
  const stragglers = await Promise.all(brake.attempts.map((attempt) => delays.hold(tag(), attempt)));
  let isOn = false;
  const keepTrying = async () => {
    do await Promise.all([tryAll(), sleep(pauseMs)]);
    while (!isOn);
  };
  const release = async () => {
    await sleep(2 * clockSlackMs);
    return Promise.all(stragglers.map((straggler) => straggler.release()));
  };
  const tightened = brake.tighten().finally(() => (isOn = true));
  const [wereLate] = await Promise.all([tightened.then(release), tightened.then(tryAll), keepTrying()]);
  // The checker leaves the last moments before a lift unjudged.
  await sleep(clockSlackMs);
  await brake.lift?.();
  return wereLate.includes(true);
}

function script(prepare: (space: Workspace) => Brake | Promise<Brake>): Script {
  return async (space, _random, round) => {
    for (let tries = round === 0 ? 8 : 1; tries > 0; tries--) {
      if (await putOn(space, await prepare(space))) return;
    }
  };
}

/** Each has a workspace to itself, named as here, since a brake stops the whole of one. */
export const brakes: Record<string, Script> = {
  freeze: script((space) => {
    const { client, person, ann } = space;
    return {
      attempts: [call(space), send(space, ann)],
      tighten: () => client.must(person, "freeze_set", {}),
      async lift() {
        await client.ask(ann, "freeze_lift", {});
        await client.must(person, "freeze_lift", {});
      },
    };
  }),
  manual: script((space) => {
    const setMode = (value: string) => space.client.must(space.key, "settings_set", { key: "mode", value });
    return {
      attempts: [send(space, space.ann)],
      tighten: () => setMode("manual"),
      lift: () => setMode("auto"),
    };
  }),
  guardrail: script((space) => ({
    attempts: [call(space)],
    tighten: () => space.register(["svc_read"]),
    lift: () => space.register([]),
  })),
  dismissal: script(async (space) => {
    const agent = await space.enrol(space.tag());
    return {
      attempts: [send(space, agent)],
      tighten: () => space.client.must(space.key, "agent_revoke", { name: agent.id }),
    };
  }),
};
