const hourMs = 3_600_000;

/** How long a delivery is tried for. */
export const retryWindowMs = 72 * hourMs;

/** From five seconds, tripling up to ten minutes. `chance`, from 0 to 1, takes up to a fifth off. */
export function retryDelayMs(failures: number, chance: number): number {
  return Math.round(Math.min(5000 * 3 ** (failures - 1), 600_000) * (1 - chance / 5));
}

/** Reads Retry-After, which is seconds or a date, and heeds it for an hour at most. */
export function retryAfterMs(header: string | null, now: number): number {
  if (header === null) return 0;
  const ms = /^\d+$/.test(header) ? Number(header) * 1000 : Date.parse(header) - now;
  return ms > 0 ? Math.min(ms, hourMs) : 0;
}
