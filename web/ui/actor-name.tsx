import type { ReactNode } from "react";
import type { Actor } from "../../core/contract/records/common.ts";
import { Untrusted } from "./untrusted.tsx";

/** Names are chosen freely, so the kind of credential stands beside each. */
export function ActorName({ actor }: { actor: Actor }): ReactNode {
  return (
    <span title={actor.id}>
      <Untrusted text={actor.name} />{" "}
      <small>
        {actor.kind}
        {actor.via && <Untrusted text={` · ${actor.via}`} />}
      </small>
    </span>
  );
}
