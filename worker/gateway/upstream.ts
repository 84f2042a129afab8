import type { CallToolResult, Tool } from "@modelcontextprotocol/server";
import { hasCode, SwitchboardError } from "../../core/contract/errors/index.ts";
import type { UpstreamHealth } from "../../core/contract/records/tool.ts";
import { isoTime } from "../../core/duration.ts";
import type { Context } from "../context.ts";
import { type Memory, recall, weigh } from "./upstream-memory.ts";
import type { UpstreamStore } from "./upstream-store.ts";
import { callTool, type ToolCall } from "./upstream/call-tool.ts";
import { withDeadline } from "./upstream/deadline.ts";
import { type Endpoint, type Session, timedOut } from "./upstream/endpoint.ts";
import { handshake } from "./upstream/handshake.ts";
import { listTools } from "./upstream/list-tools.ts";
import { type Sending, SessionLost } from "./upstream/send.ts";

/** For a handshake, and for reading a whole catalogue. */
const setUpMs = 15_000;

/** One request's handle on the session and catalogue that a tree keeps for an upstream. */
export class Upstream {
  readonly #context: Context;
  readonly #endpoint: Endpoint;
  readonly #store: UpstreamStore;
  readonly #memory: Memory;

  constructor(context: Context, endpoint: Endpoint, store: UpstreamStore) {
    this.#context = context;
    this.#endpoint = endpoint;
    this.#store = store;
    this.#memory = recall(store.key);
  }

  get tools(): Tool[] | undefined {
    return this.#memory.tools;
  }

  get isFailing(): boolean {
    return this.#memory.health?.status === "failing";
  }

  /** Takes up what another isolate has left in the tree. */
  async restore(): Promise<void> {
    const memory = this.#memory;
    if (memory.restored) return;
    const stored = await this.#store.read();
    if (memory.restored) return;
    memory.restored = true;
    memory.session = stored?.session ?? undefined;
    memory.health = stored?.health ?? undefined;
    if (stored?.catalogue) this.#keep(JSON.parse(stored.catalogue), stored.catalogue.length);
  }

  /** Reads the catalogue again. Past `patienceMs` this fails, and the reading goes on for the next caller. */
  async refresh(patienceMs = setUpMs): Promise<void> {
    await this.restore();
    const listing = this.#share("listing", () => this.#readCatalogue());
    const late = timedOut(this.#endpoint, "list its tools", patienceMs);
    await withDeadline(
      patienceMs,
      () => late,
      () => listing,
    ).catch(async (error: unknown) => {
      if (error === late) await this.#note(error);
      throw error;
    });
  }

  async call(call: ToolCall, timeoutMs: number): Promise<CallToolResult> {
    const { signal } = this.#context;
    const waitUntil = (work: Promise<unknown>) => this.#context.waitUntil(work);
    await this.restore();
    const onToolsChanged = (): void => {
      waitUntil(this.refresh().catch(() => {}));
      call.onToolsChanged?.();
    };
    const late = (): SwitchboardError => {
      const { message, details } = timedOut(this.#endpoint, `finish ${call.tool.name}`, timeoutMs);
      const nextActions = ["The call was stopped, and may have taken effect. Check before you repeat it."];
      return new SwitchboardError("upstream_timeout", message, { details, nextActions });
    };
    const send = (sending: Sending) => callTool(sending, { ...call, onToolsChanged }, waitUntil);
    try {
      const result = await withDeadline(timeoutMs, late, (limited) => this.#inSession(limited, send), signal);
      if (this.#memory.health?.status !== "ok") await this.#note(undefined);
      return result;
    } catch (error) {
      if (hasCode(error, "upstream_unreachable", "upstream_unauthorized")) await this.#note(error);
      // The upstream may have changed its revision, or the headers that its tools mirror.
      if (hasCode(error, "upstream_error") && error.details?.httpStatus === 400) onToolsChanged();
      throw error;
    }
  }

  async #readCatalogue(): Promise<void> {
    const read = (signal: AbortSignal) => this.#inSession(signal, listTools, { repeatable: true });
    const { tools, skipped } = await withDeadline(
      setUpMs,
      () => timedOut(this.#endpoint, "list its tools", setUpMs),
      read,
    ).catch(async (error: unknown) => {
      await this.#note(error);
      throw error;
    });
    const catalogue = JSON.stringify(tools);
    this.#keep(tools, catalogue.length);
    const message =
      skipped > 0 ? `${skipped} of its tools were malformed or listed twice, and are left out.` : undefined;
    this.#memory.health = { status: "ok", message, since: isoTime(Date.now()) };
    await this.#store.save({ catalogue, health: this.#memory.health });
  }

  /** Sends again only what the upstream is known not to have run, or what is harmless to repeat. */
  async #inSession<Value>(
    signal: AbortSignal,
    send: (sending: Sending) => Promise<Value>,
    { repeatable = false } = {},
  ): Promise<Value> {
    const known = this.#memory.session;
    const session = known ?? (await this.#connect(undefined));
    try {
      return await send({ endpoint: this.#endpoint, session, signal });
    } catch (error) {
      const outdated =
        repeatable && known && hasCode(error, "upstream_error") && error.details?.httpStatus === 400;
      if (!(error instanceof SessionLost) && !outdated) throw error;
      return send({ endpoint: this.#endpoint, session: await this.#connect(session), signal });
    }
  }

  async #connect(lost: Session | undefined): Promise<Session> {
    const memory = this.#memory;
    if (memory.session && memory.session !== lost) return memory.session;
    return this.#share("connecting", async () => {
      const theirs = lost?.id ? (await this.#store.read())?.session : undefined;
      if (theirs && theirs.id !== lost?.id) return (memory.session = theirs);
      const late = () => timedOut(this.#endpoint, "finish its handshake", setUpMs);
      const session = await withDeadline(setUpMs, late, (signal) => handshake(this.#endpoint, signal));
      memory.session = session;
      await this.#store.save({ session });
      return session;
    });
  }

  /** Joins work that is under way, or starts it and keeps it alive for those who join. */
  #share<Slot extends "connecting" | "listing">(
    slot: Slot,
    start: () => NonNullable<Memory[Slot]>,
  ): NonNullable<Memory[Slot]> {
    const memory = this.#memory;
    const running = memory[slot];
    if (running) return running;
    const work = start();
    const done = (): void => void (memory[slot] = undefined);
    memory[slot] = work;
    this.#context.waitUntil(work.then(done, done));
    return work;
  }

  #keep(tools: Tool[], bytes: number): void {
    this.#memory.tools = tools;
    weigh(this.#store.key, this.#memory, bytes);
  }

  async #note(error: unknown): Promise<void> {
    const since = isoTime(Date.now());
    const health: UpstreamHealth =
      error instanceof SwitchboardError
        ? { status: "failing", code: error.code, message: error.message, since }
        : { status: error ? "failing" : "ok", since };
    this.#memory.health = health;
    await this.#store.save({ health });
  }
}
