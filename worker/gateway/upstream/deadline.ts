/** Runs `work` with a signal that aborts with `timedOut()` after `ms`, or when `outer` does. */
export async function withDeadline<Value>(
  ms: number,
  timedOut: () => Error,
  work: (signal: AbortSignal) => Promise<Value>,
  outer?: AbortSignal,
): Promise<Value> {
  outer?.throwIfAborted();
  const controller = new AbortController();
  const stopped = Promise.withResolvers<never>();
  const stop = (reason: unknown): void => {
    controller.abort(reason);
    stopped.reject(reason);
  };
  const forward = (): void => stop(outer?.reason);
  const timer = setTimeout(() => stop(timedOut()), ms);
  outer?.addEventListener("abort", forward);
  try {
    // The race covers work that the signal cannot stop, such as a handshake that another request began.
    return await Promise.race([stopped.promise, work(controller.signal)]);
  } finally {
    clearTimeout(timer);
    outer?.removeEventListener("abort", forward);
  }
}
