import type { FeedEvent } from "../../core/contract/records/audit.ts";

const tellingFields = [
  "toolName",
  "command",
  "title",
  "mandateId",
  "node",
  "name",
  "key",
  "channel",
  "status",
  "outcome",
  "code",
  "lease",
  "reason",
];

/** A few words of an event's content, to tell it from its neighbours in a list. */
export function gistOf(payload: FeedEvent["payload"]): string {
  const texts = tellingFields.map((field) => payload?.[field]).filter((value) => typeof value === "string");
  return texts.slice(0, 3).join(" · ").slice(0, 200);
}
