import { setTimeout as sleep } from "node:timers/promises";
import type { BenchCase } from "../case.ts";
import { many } from "../many.ts";
import { mapUsage, startMetered } from "../meter/meter.ts";
import { callerOf } from "../product.ts";
import { memoryMb } from "../resident-memory.ts";
import { evictedAfterMs } from "../work/seldom.ts";
import { listen, longPoll } from "../work/wait.ts";

const watchMs = 10_000;
const memoryTargetMb = 600;
const agentsPerChannel = 100;

/** Waits must all begin well within their 55 s. Listeners have no such bound, and arrive as a fleet might. */
const crowds = [
  { way: "agent_wait", wait: longPoll, perSecond: 40 },
  { way: "listen", wait: listen, perSecond: 15 },
];

export const benchCase: BenchCase = {
  summary: `1,000 agents wait for a message, are watched for ${watchMs / 1000} s, and are then woken`,
  schedule: "only counts",
  async setUp({ onEnd, scale, progress, report }) {
    const { server, meter } = await startMetered(onEnd);
    const agents = Math.round(1000 * scale);
    const enrol = async (name: string) => ({
      name,
      token: (await callerOf(server)("agent_create", { name })).token,
    });
    progress(`enrolling ${agents} agents`);
    const all = await many(agents, (index) => enrol(`agent-${index}`));
    const sender = callerOf(server, (await enrol("sender")).token);

    async function wakeAll(way: string, woken: Promise<string[]>) {
      const roomOf = (index: number) => `${way}-${Math.floor(index / agentsPerChannel)}`;
      const rooms = Map.groupBy(all, (_, index) => roomOf(index));
      for (const [channel, members] of rooms) {
        await sender("agent_send", {
          channel,
          to: members.map(({ name }) => name),
          content: `Wake up, ${channel}.`,
        });
      }
      const told = await Promise.race([woken, sleep(60_000, [], { ref: false })]);
      const awoke = told.filter((text, index) => text.includes(`Wake up, ${roomOf(index)}.`)).length;
      if (awoke !== agents) throw new Error(`Not all of the ${agents} agents in ${way} were woken.`);
      return awoke;
    }

    const rows = [];
    // A listener leaves its message unread, which a wait would return at once. So the waits go first.
    for (const { way, wait, perSecond } of crowds) {
      progress(`waiting in ${way}`);
      await server.restart();
      const empty = memoryMb(server);
      const start = performance.now();
      const arrive = async (index: number) => {
        await sleep(Math.max(0, start + (index * 1000) / perSecond - performance.now()));
        const waiting = await wait(server, all[index]!.token, onEnd);
        // A failure is reported when the agents are woken.
        waiting.woken.catch(() => {});
        return waiting;
      };
      const woken = Promise.all((await many(agents, arrive, 8)).map((it) => it.woken));
      woken.catch(() => {});
      const arrivalSeconds = Math.round((performance.now() - start) / 1000);
      await meter.settle();
      await sleep(evictedAfterMs);

      const before = await meter.read();
      await sleep(watchMs);
      const after = await meter.read();
      const idle = mapUsage(after, (count, name) => count - before[name]);
      const memory = memoryMb(server);
      progress(`${idle.objectRequests} object requests, ${memory} MB; waking`);
      await meter.forgetInboxes();
      const awoke = await wakeAll(way, woken);
      // An inbox that had stayed in memory would not start again. One of those that do is the sender's.
      const asleep = (await meter.settle()).inboxesStarted - 1;
      const written = idle.objectRowsWritten + idle.d1RowsWritten;
      const quiet = idle.objectRequests + after.running + written === 0 && asleep >= agents;
      rows.push({
        "Waiting in": way,
        Agents: agents,
        "Arriving over, s": arrivalSeconds,
        "Object requests": idle.objectRequests,
        "Rows written": written,
        "Inboxes out of memory": asleep,
        Woken: awoke,
        "MB at start": empty,
        "MB waiting": memory,
        "None awake or written": verdict(quiet),
        [`Under ${memoryTargetMb} MB`]: verdict(memory < memoryTargetMb),
      });
    }
    report({ name: "waiting", rows });
    return {};
  },
};

function verdict(met: boolean): string {
  return met ? "met" : "MISSED";
}
