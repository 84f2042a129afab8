import type { gatewayOperations } from "../../core/contract/operations/gateway.ts";
import type { Handlers } from "../context.ts";

export const gatewayHandlers: Handlers<typeof gatewayOperations> = {};
