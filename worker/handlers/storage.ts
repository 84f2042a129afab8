import type { storageOperations } from "../../core/contract/operations/storage.ts";
import type { Handlers } from "../context.ts";
import { rebuildIndexes } from "../storage/rebuild.ts";

export const storageHandlers: Handlers<typeof storageOperations> = {
  index_rebuild: rebuildIndexes,
};
