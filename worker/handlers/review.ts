import type { reviewOperations } from "../../core/contract/operations/review.ts";
import type { Handlers } from "../context.ts";

export const reviewHandlers: Handlers<typeof reviewOperations> = {};
