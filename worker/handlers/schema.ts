import type { schemaOperations } from "../../core/contract/operations/schema.ts";
import type { Handlers } from "../context.ts";

export const schemaHandlers: Handlers<typeof schemaOperations> = {};
