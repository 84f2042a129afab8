import { readFileSync } from "node:fs";
import { join } from "node:path";
import { Ajv2020 } from "ajv/dist/2020.js";
import { projectRoot } from "./cli.ts";

const ajv = new Ajv2020({
  allErrors: true,
  formats: { "date-time": /^\d{4}-\d\d-\d\dT\d\d:\d\d:\d\d\.\d{3}Z$/ },
});

/** Returns `payload` once the published schema of `switchboard.NAME.v1` has accepted it. */
export function conforming<Payload>(name: string, payload: Payload): Payload {
  const version = `switchboard.${name}.v1`;
  if (!ajv.getSchema(version)) {
    ajv.addSchema(JSON.parse(readFileSync(join(projectRoot, "schemas", `${version}.json`), "utf8")), version);
  }
  if (ajv.validate(version, payload)) return payload;
  throw new Error(`Not ${version}: ${ajv.errorsText()}\n${JSON.stringify(payload, null, 2)}`);
}
