const shortestMs = 250;
export const longestGatheringMs = 1000;

/**
 * When what nobody waits for should leave an object: its events, and outbox rows that were left to gather.
 * Each departure costs several calls to D1, so an object that stays busy sends larger batches less often.
 */
export class Gathering {
  #busySince = 0;
  #lastAt = 0;

  dueAt(now: number): number {
    if (now - this.#lastAt > longestGatheringMs) this.#busySince = now;
    this.#lastAt = now;
    const halfOfBusy = Math.round((now - this.#busySince) / 2);
    return now + Math.min(Math.max(halfOfBusy, shortestMs), longestGatheringMs);
  }
}
