import type { ReviewItem } from "../../core/contract/records/messaging-review.ts";
import type { Context } from "../context.ts";

/** Called once a message awaits review. With no reviewer to take it, its deadline hands it to a person. */
export function startReview(_context: Context, _item: ReviewItem): void {}
