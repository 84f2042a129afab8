import { acknowledgementOf, type Check, describe, isAnswered, toolCalls } from "./facts.ts";

/** The object's part of an id such as `m.k3f9x2ab7c.4`, or a tag of the load's. */
const markForm = /(?<=\b[a-z]{1,4}\.)[0-9a-z]{10,16}\b|\btag-[a-z]+-\d+/g;

function marksIn(value: unknown): string[] {
  return JSON.stringify(value).match(markForm) ?? [];
}

export const workspacesAreSealed: Check = function* (history) {
  // A mark belongs to the workspace that first used it or was first told of it.
  const owners = new Map<string, string>();
  const sightings = history.requests.flatMap(({ caller, input, attempts }) =>
    attempts.flatMap(({ sentAt, answeredAt, body }) => [
      { at: sentAt, caller, seen: input },
      { at: answeredAt, caller, seen: body },
    ]),
  );
  for (const { caller, seen } of sightings.toSorted((a, b) => a.at - b.at)) {
    for (const mark of marksIn(seen)) if (!owners.has(mark)) owners.set(mark, caller.workspace);
  }
  const foreignIn = (value: unknown, workspace: string) =>
    marksIn(value).filter((mark) => (owners.get(mark) ?? workspace) !== workspace);

  // The audit keeps a refusal's words, and those quote the id that the workspace itself asked for.
  const asked = new Set(
    history.requests.flatMap(({ caller, input }) =>
      marksIn(input).map((mark) => `${caller.workspace} ${mark}`),
    ),
  );
  const withoutEchoes = (value: unknown, workspace: string): unknown =>
    JSON.parse(JSON.stringify(value), (_key, part) => {
      const error = part?.type === "call.refused" ? part.payload?.error : undefined;
      const isEcho = error && foreignIn(error, workspace).every((mark) => asked.has(`${workspace} ${mark}`));
      return isEcho ? { ...part, payload: { ...part.payload, error: "" } } : part;
    });

  for (const request of history.requests) {
    const { caller, input, attempts, op } = request;
    if (!isAnswered(request)) continue;
    const named = foreignIn(input, caller.workspace);
    const leaked = foreignIn(withoutEchoes(attempts, caller.workspace), caller.workspace).find(
      (mark) => !named.includes(mark),
    );
    const leak = leaked && `${describe(request)} was told of ${leaked}, which is ${owners.get(leaked)}'s.`;
    if (named.length > 0) {
      yield [
        "a request for another workspace's id",
        acknowledgementOf(request) ? `${describe(request)} succeeded.` : leak,
      ];
    } else if (leak || op.includes("_list")) yield ["a list has nothing foreign", leak];
  }
  for (const call of toolCalls(history)) {
    if (call.passedAt === undefined || foreignIn(call.input, call.caller.workspace).length === 0) continue;
    yield ["a request for another workspace's id", `${describe(call)} reached the upstream.`];
  }
  for (const [workspace, events] of Map.groupBy(history.indexes.audit, (event) => event.workspace)) {
    // A refusal may quote the id that was asked for, so only who acted and on what are looked at.
    const [foreign] = events.flatMap(({ actor, subject }) => foreignIn([actor, subject], workspace));
    yield ["an audit log has nothing foreign", foreign && `The audit of ${workspace} names ${foreign}.`];
  }
};
