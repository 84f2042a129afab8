export type SocketHost = Pick<Fetcher, "fetch">;

/** Opens a hibernating socket on an object. Return the response to hand the socket to the caller. */
export function openSocket(
  host: SocketHost,
  tags: string[],
  query: Record<string, string> = {},
): Promise<Response> {
  const search = new URLSearchParams([...tags.map((tag) => ["tag", tag]), ...Object.entries(query)]);
  return host.fetch(`https://object/?${search.toString()}`, { headers: { upgrade: "websocket" } });
}

interface Wait<Value> {
  host: SocketHost;
  tags: string[];
  timeoutMs: number;
  signal: AbortSignal;
  /** Looks for what is awaited. It runs at first, and again after each message on the socket. */
  check(): Promise<Value | undefined>;
}

/** Waits in the Worker, so that the object can hibernate. Undefined after a time-out or an abort. */
export async function waitFor<Value>(wait: Wait<Value>): Promise<Value | undefined> {
  const found = await wait.check();
  if (found !== undefined || wait.timeoutMs <= 0) return found;

  let socket: WebSocket | undefined;
  let wakeUp = Promise.withResolvers<void>();
  let over = wait.signal.aborted;
  const end = (): void => {
    over = true;
    wakeUp.resolve();
  };
  const timer = setTimeout(end, wait.timeoutMs);
  wait.signal.addEventListener("abort", end);
  try {
    while (!over) {
      wakeUp = Promise.withResolvers();
      // The socket is open before the check, so nothing can happen unseen between the two.
      if (socket?.readyState !== WebSocket.OPEN) socket = await listen(wait, () => wakeUp.resolve());
      if (wait.signal.aborted) break;
      const value = await wait.check();
      if (value !== undefined) return value;
      await wakeUp.promise;
    }
    return undefined;
  } finally {
    clearTimeout(timer);
    wait.signal.removeEventListener("abort", end);
    if (socket?.readyState === WebSocket.OPEN) socket.close(1000);
  }
}

async function listen({ host, tags }: Wait<unknown>, wake: () => void): Promise<WebSocket> {
  const { webSocket } = await openSocket(host, tags);
  if (!webSocket) throw new Error("The object did not accept a socket.");
  webSocket.accept();
  for (const event of ["message", "close", "error"] as const) webSocket.addEventListener(event, wake);
  return webSocket;
}
