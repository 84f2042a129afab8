import type { gatewayOperations } from "../../core/contract/operations/gateway.ts";
import type { Handlers } from "../context.ts";

// @ts-expect-error The gateway's handlers are not written yet.
export const gatewayHandlers: Handlers<typeof gatewayOperations> = {};
