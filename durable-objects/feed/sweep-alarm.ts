const delayMs = 600_000;
/** A poke stands for at most 200 kB of payloads, so this many are about 1% of what D1 holds. */
const pokesPerSweep = 500;

/** Has the feed's alarm ring some time after the audit copy has grown. An idle workspace sets none. */
export class SweepAlarm {
  readonly #storage: DurableObjectStorage;
  #pokes = 0;

  constructor(storage: DurableObjectStorage) {
    this.#storage = storage;
  }

  async noteGrowth(): Promise<void> {
    const pokes = ++this.#pokes;
    if (pokes === pokesPerSweep) await this.#storage.setAlarm(Date.now());
    else if (pokes === 1 && (await this.#storage.getAlarm()) === null)
      await this.#storage.setAlarm(Date.now() + delayMs);
  }

  rang(): void {
    this.#pokes = 0;
  }
}
