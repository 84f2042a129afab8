import type { sessionOperations } from "../../core/contract/operations/session.ts";
import type { Handlers } from "../context.ts";

export const sessionHandlers: Handlers<typeof sessionOperations> = {};
