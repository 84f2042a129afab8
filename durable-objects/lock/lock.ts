import { DurableObject } from "cloudflare:workers";

/** Lets Workers anywhere take turns at one job. It stores nothing: the work runs in its caller, over RPC. */
export class Lock extends DurableObject {
  #last: Promise<unknown> = Promise.resolve();

  async inTurn(work: () => Promise<void>): Promise<void> {
    const turn = this.#last.then(() => work());
    this.#last = turn.catch(() => {});
    await turn;
  }
}
