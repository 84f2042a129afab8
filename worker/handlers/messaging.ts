import type { messagingOperations } from "../../core/contract/operations/messaging.ts";
import type { Handlers } from "../context.ts";

export const messagingHandlers: Handlers<typeof messagingOperations> = {};
