import type { runOperations } from "../../core/contract/operations/run.ts";
import type { Handlers } from "../context.ts";

export const runHandlers: Handlers<typeof runOperations> = {};
