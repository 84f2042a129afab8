import type { backupOperations } from "../../core/contract/operations/backup.ts";
import { commitRestore, finishRestore } from "../backup/commit-restore.ts";
import { beginBackup, prepareBackup } from "../backup/prepare-backup.ts";
import { readBackup } from "../backup/read-backup.ts";
import { beginRestore, cancelRestore, writeRestore } from "../backup/stage-restore.ts";
import type { Handlers } from "../context.ts";

export const backupHandlers: Handlers<typeof backupOperations> = {
  backup_begin: beginBackup,
  backup_prepare: prepareBackup,
  backup_read: readBackup,
  restore_begin: beginRestore,
  restore_write: writeRestore,
  restore_commit: commitRestore,
  restore_finish: finishRestore,
  restore_cancel: cancelRestore,
};
