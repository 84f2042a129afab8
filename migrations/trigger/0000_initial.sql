CREATE TABLE `events` (
	`seq` integer PRIMARY KEY NOT NULL,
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
CREATE TABLE `marks` (
	`name` text PRIMARY KEY NOT NULL,
	`seq` integer NOT NULL
);
--> statement-breakpoint
CREATE TABLE `outbox` (
	`id` integer PRIMARY KEY NOT NULL,
	`kind` text NOT NULL,
	`payload` text NOT NULL,
	`attempts` integer DEFAULT 0 NOT NULL,
	`due_at` integer NOT NULL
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
CREATE TABLE `timers` (
	`kind` text NOT NULL,
	`key` text NOT NULL,
	`due_at` integer NOT NULL,
	PRIMARY KEY(`kind`, `key`)
);
--> statement-breakpoint
CREATE INDEX `timers_due` ON `timers` (`due_at`);--> statement-breakpoint
CREATE TABLE `deliveries` (
	`n` integer PRIMARY KEY AUTOINCREMENT NOT NULL,
	`sender_id` text,
	`body_digest` text,
	`event` text,
	`status` text NOT NULL,
	`reason` text,
	`title` text,
	`key` text,
	`copies` integer DEFAULT 1 NOT NULL,
	`received_at` integer NOT NULL,
	`active` integer DEFAULT false NOT NULL,
	`started_at` integer,
	`run_id` text,
	`run_status` text,
	`run_version` integer DEFAULT 0 NOT NULL,
	`mandate_uid` text,
	`cost_usd` real DEFAULT 0 NOT NULL,
	`cost_at` integer,
	`allowance_usd` real,
	`brakes` text,
	`plan` text
);
--> statement-breakpoint
CREATE UNIQUE INDEX `deliveries_senderId_unique` ON `deliveries` (`sender_id`);--> statement-breakpoint
CREATE UNIQUE INDEX `deliveries_bodyDigest_unique` ON `deliveries` (`body_digest`);--> statement-breakpoint
CREATE INDEX `deliveries_status` ON `deliveries` (`status`);--> statement-breakpoint
CREATE INDEX `deliveries_active` ON `deliveries` (`active`,`key`);--> statement-breakpoint
CREATE INDEX `deliveries_started` ON `deliveries` (`started_at`);--> statement-breakpoint
CREATE INDEX `deliveries_cost` ON `deliveries` (`cost_at`);