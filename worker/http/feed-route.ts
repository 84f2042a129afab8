import { SwitchboardError } from "../../core/contract/errors/index.ts";
import { feedOf } from "../../durable-objects/kernel/env.ts";
import { credentialTag } from "../auth/credentials.ts";
import { openSocket } from "../objects/sockets.ts";
import { socketRoute } from "./socket-route.ts";

export const feedRoute = socketRoute({ key: ["read"], session: "viewer" }, (context, query) => {
  const cursor = query.get("cursor");
  if (cursor !== null && !/^\d{1,15}$/.test(cursor)) {
    throw new SwitchboardError("invalid_input", "cursor: Expected the cursor of an event.");
  }
  const feed = feedOf(context.env, context.workspace);
  return openSocket(feed, [credentialTag(context.principal.id)], cursor === null ? {} : { cursor });
});
