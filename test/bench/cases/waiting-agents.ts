import { execFileSync } from "node:child_process";
import { setTimeout as sleep } from "node:timers/promises";
import type { TestServer } from "../../support/server.ts";
import type { Bench, BenchCase } from "../case.ts";
import { many } from "../many.ts";
import { mapUsage, startMetered } from "../meter/meter.ts";
import { bearer, callerOf } from "../product.ts";
import { evictedAfterMs } from "../work/seldom.ts";
import { connect } from "../work/send.ts";

const watchMs = 10_000;
const memoryTargetMb = 600;
const agentsPerChannel = 100;

/** Starts an agent waiting. `woken` gives what it was told. */
type Wait = (server: TestServer, token: string, bench: Bench) => Promise<{ woken: Promise<string> }>;

const ways: Record<string, Wait> = {
  async listen(server, token, { onEnd }) {
    const socket = await connect(onEnd, `${server.url}/api/listen`, bearer(token));
    const woken = new Promise<string>((resolve, reject) => {
      socket.on("message", (data: Buffer) => data.includes('"notices"') && resolve(data.toString()));
      socket.on("close", (code) => reject(new Error(`A listener was closed with ${code}.`)));
    });
    return { woken };
  },
  async agent_wait(server, token) {
    const wait = async (): Promise<string> => {
      const reply = await callerOf(server, token)("agent_wait", { timeout_ms: 55_000 });
      return reply.timed_out ? wait() : JSON.stringify(reply.items);
    };
    // Agents arrive one after another. This call's answer sets the pace, since a wait gives none.
    await callerOf(server, token)("agent_inbox", {});
    return { woken: wait() };
  },
};

export const benchCase: BenchCase = {
  summary: `1,000 agents wait for a message, are watched for ${watchMs / 1000} s, and are then woken`,
  async setUp(bench) {
    const rows = [];
    for (const [way, wait] of Object.entries(ways))
      rows.push({ "Waiting in": way, ...(await watch(bench, wait)) });
    bench.report({ name: "waiting", rows });
    return {};
  },
};

async function watch(bench: Bench, wait: Wait) {
  const { server, meter } = await startMetered(bench.onEnd);
  const admin = callerOf(server);
  const agents = Math.round(1000 * bench.scale);
  const names = Array.from({ length: agents }, (_, index) => `agent-${index}`);
  const memoryBefore = memoryMb(server);
  const tokens = await many(
    agents,
    async (index) => (await admin("agent_create", { name: names[index] })).token,
  );
  const send = callerOf(server, (await admin("agent_create", { name: "sender" })).token);
  const waits = await many(agents, (index) => wait(server, tokens[index], bench), 8);
  const woken = Promise.all(waits.map((it) => it.woken));
  woken.catch(() => {});
  await meter.settle();
  const memoryOnArrival = memoryMb(server);
  await sleep(evictedAfterMs);

  const before = await meter.read();
  await sleep(watchMs);
  const after = await meter.read();
  const idle = mapUsage(after, (count, name) => count - before[name]);
  const memory = memoryMb(server);

  const channels = Math.ceil(agents / agentsPerChannel);
  await many(channels, (index) => {
    const to = names.slice(index * agentsPerChannel, (index + 1) * agentsPerChannel);
    return send("agent_send", { channel: `room-${index}`, to, content: `Wake up, room ${index}.` });
  });
  const told = await Promise.race([woken, sleep(60_000, [], { ref: false })]);
  const awoke = told.filter((text, index) => text.includes(`room ${Math.floor(index / agentsPerChannel)}.`));
  if (awoke.length !== agents) throw new Error(`Not all of the ${agents} agents were woken.`);
  // An inbox that had stayed in memory would not start again. The others are the channels, the sender's inbox and the feed.
  const asleep = (await meter.settle()).objectsStarted - after.objectsStarted - (channels + 2);
  await server.stop();

  const written = idle.objectRowsWritten + idle.d1RowsWritten;
  const quiet = idle.objectRequests + after.running + written === 0 && asleep >= agents;
  return {
    Agents: agents,
    "Object requests": idle.objectRequests,
    "Rows written": written,
    "Inboxes out of memory": asleep,
    Woken: awoke.length,
    "MB before": memoryBefore,
    "MB on arrival": memoryOnArrival,
    "MB waiting": memory,
    Targets: `none awake, none written: ${verdict(quiet)}; under ${memoryTargetMb} MB: ${verdict(memory < memoryTargetMb)}`,
  };
}

function verdict(met: boolean): string {
  return met ? "met" : "MISSED";
}

/** The resident memory of `switchboard start` and all its descendants, workerd included. */
function memoryMb(server: TestServer): number {
  const listing = execFileSync("ps", ["-A", "-o", "pid=,ppid=,rss="], { encoding: "utf8" });
  const all = listing.split("\n").map((line) => line.trim().split(/\s+/).map(Number));
  const kibOf = (pid: number | undefined): number =>
    all.reduce(
      (sum, [own, parent, kib = 0]) => sum + (own === pid ? kib : parent === pid ? kibOf(own) : 0),
      0,
    );
  return Math.round((kibOf(server.process?.pid) * 1024) / 1e6);
}
