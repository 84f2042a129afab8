import { mkdirSync, writeFileSync } from "node:fs";
import { payloadSchemas } from "../core/contract/payloads/index.ts";

mkdirSync("schemas", { recursive: true });
for (const [name, schema] of payloadSchemas()) {
  writeFileSync(`schemas/${name}.json`, `${JSON.stringify(schema, null, 2)}\n`);
}
