CREATE TABLE `audit_events` (
	`cursor` integer PRIMARY KEY NOT NULL,
	`workspace` text NOT NULL,
	`chain` text NOT NULL,
	`seq` integer NOT NULL,
	`v` integer NOT NULL,
	`at` text NOT NULL,
	`type` text NOT NULL,
	`actor` text NOT NULL,
	`subject` text NOT NULL,
	`digest` text NOT NULL,
	`prev` text NOT NULL,
	`hash` text NOT NULL,
	`payload` text
);
--> statement-breakpoint
CREATE UNIQUE INDEX `audit_events_link` ON `audit_events` (`workspace`,`chain`,`seq`);--> statement-breakpoint
CREATE INDEX `audit_events_workspace` ON `audit_events` (`workspace`);--> statement-breakpoint
CREATE INDEX `audit_events_subject` ON `audit_events` (`workspace`,`subject`);--> statement-breakpoint
CREATE TABLE `decisions` (
	`workspace` text NOT NULL,
	`id` text NOT NULL,
	`kind` text NOT NULL,
	`status` text NOT NULL,
	`subject` text NOT NULL,
	`created_at` text NOT NULL,
	`version` integer NOT NULL,
	`decision` text NOT NULL,
	PRIMARY KEY(`workspace`, `id`)
);
--> statement-breakpoint
CREATE INDEX `decisions_queue` ON `decisions` (`workspace`,`status`,`created_at`,`id`);--> statement-breakpoint
CREATE INDEX `decisions_history` ON `decisions` (`workspace`,`created_at`,`id`);--> statement-breakpoint
CREATE TABLE `credentials` (
	`workspace` text NOT NULL,
	`id` text NOT NULL,
	`kind` text NOT NULL,
	`name` text NOT NULL,
	`grants` text NOT NULL,
	`created_at` text NOT NULL,
	`expires_at` text,
	`revoked_at` text,
	PRIMARY KEY(`workspace`, `id`)
);
--> statement-breakpoint
CREATE INDEX `credentials_name` ON `credentials` (`workspace`,`kind`,`name`);--> statement-breakpoint
CREATE TABLE `keyring` (
	`version` integer PRIMARY KEY NOT NULL,
	`wrapped` text NOT NULL
);
--> statement-breakpoint
CREATE TABLE `contracts` (
	`workspace` text NOT NULL,
	`name` text NOT NULL,
	`schema` text NOT NULL,
	`updated_at` text NOT NULL,
	PRIMARY KEY(`workspace`, `name`)
);
--> statement-breakpoint
CREATE TABLE `people` (
	`workspace` text NOT NULL,
	`id` text NOT NULL,
	`name` text NOT NULL,
	`role` text NOT NULL,
	`created_at` text NOT NULL,
	PRIMARY KEY(`workspace`, `id`)
);
--> statement-breakpoint
CREATE TABLE `settings` (
	`workspace` text NOT NULL,
	`key` text NOT NULL,
	`value` text NOT NULL,
	PRIMARY KEY(`workspace`, `key`)
);
--> statement-breakpoint
CREATE TABLE `replays` (
	`key` text PRIMARY KEY NOT NULL,
	`input_hash` text NOT NULL,
	`result` text NOT NULL,
	`expires_at` integer NOT NULL
);
--> statement-breakpoint
CREATE INDEX `replays_expiry` ON `replays` (`expires_at`);--> statement-breakpoint
CREATE TABLE `workspaces` (
	`name` text PRIMARY KEY NOT NULL,
	`created_at` text NOT NULL
);
