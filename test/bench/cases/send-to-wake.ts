import type { BenchCase } from "../case.ts";
import { startProduct } from "../product.ts";
import { enrolPair, startSendFloor, untilWoken } from "../work/send.ts";

export const benchCase: BenchCase = {
  summary:
    "from an audited, loop-guarded send until the recipient's listener hears of it; " +
    "the floor makes one object write and relays to a socket",
  targets: { REST: [{ p50: 3 }], MCP: [{ p50: 3 }] },
  async setUp({ onEnd }) {
    const floor = await startSendFloor(onEnd);
    const pair = await enrolPair(await startProduct(onEnd));
    const listener = await pair.listen(onEnd);
    return {
      floor: await floor(),
      "three bare writes": await floor("three-objects"),
      REST: untilWoken(listener, pair.sendOverRest),
      MCP: untilWoken(listener, pair.sendOverMcp),
    };
  },
};
