import type { definitionOperations } from "../../core/contract/operations/definition.ts";
import type { Handlers } from "../context.ts";

export const definitionHandlers: Handlers<typeof definitionOperations> = {};
