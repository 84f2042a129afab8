import { type Failure, errorTable } from "../../core/contract/errors/index.ts";

export function failureResponse(failure: Failure): Response {
  const { status } = errorTable[failure.code];
  const headers = new Headers({ "cache-control": "no-store" });
  if (status === 401) headers.set("www-authenticate", 'Bearer realm="switchboard"');
  if (status === 429) headers.set("retry-after", "1");
  return Response.json(failure, { status, headers });
}
