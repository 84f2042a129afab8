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
CREATE TABLE `call_counts` (
	`mandate_uid` text PRIMARY KEY NOT NULL,
	`count` text NOT NULL
);
--> statement-breakpoint
CREATE TABLE `local_calls` (
	`id` text PRIMARY KEY NOT NULL,
	`mandate_uid` text NOT NULL
);
--> statement-breakpoint
CREATE TABLE `mandate_runs` (
	`mandate_uid` text NOT NULL,
	`run_id` text NOT NULL,
	PRIMARY KEY(`mandate_uid`, `run_id`)
);
--> statement-breakpoint
CREATE TABLE `mandates` (
	`position` integer PRIMARY KEY NOT NULL,
	`uid` text NOT NULL,
	`id` text NOT NULL,
	`holder_uid` text,
	`mandate` text NOT NULL
);
--> statement-breakpoint
CREATE UNIQUE INDEX `mandates_uid_unique` ON `mandates` (`uid`);--> statement-breakpoint
CREATE INDEX `mandates_holder` ON `mandates` (`holder_uid`);--> statement-breakpoint
CREATE INDEX `mandates_id` ON `mandates` (`id`);--> statement-breakpoint
CREATE TABLE `requests` (
	`position` integer PRIMARY KEY NOT NULL,
	`id` text NOT NULL,
	`mandate_uid` text NOT NULL,
	`binding` text NOT NULL,
	`state` text NOT NULL,
	`request` text NOT NULL,
	`draft` text
);
--> statement-breakpoint
CREATE UNIQUE INDEX `requests_id_unique` ON `requests` (`id`);--> statement-breakpoint
CREATE INDEX `requests_state` ON `requests` (`mandate_uid`,`state`);--> statement-breakpoint
CREATE INDEX `requests_binding` ON `requests` (`mandate_uid`,`binding`);--> statement-breakpoint
CREATE TABLE `tool_changes` (
	`id` text PRIMARY KEY NOT NULL,
	`root_uid` text NOT NULL,
	`profile` text NOT NULL,
	`name` text NOT NULL,
	`is_pending` integer NOT NULL,
	`decision` text NOT NULL
);
--> statement-breakpoint
CREATE INDEX `tool_changes_pending` ON `tool_changes` (`root_uid`,`is_pending`);--> statement-breakpoint
CREATE TABLE `tool_pins` (
	`root_uid` text NOT NULL,
	`profile` text NOT NULL,
	`name` text NOT NULL,
	`accepted_digest` text,
	`offered` text,
	`decision_id` text,
	`accepted` text,
	PRIMARY KEY(`root_uid`, `profile`, `name`)
);
--> statement-breakpoint
CREATE TABLE `upstreams` (
	`profile` text PRIMARY KEY NOT NULL,
	`fingerprint` text NOT NULL,
	`session` text,
	`catalogue` text,
	`health` text
);
--> statement-breakpoint
CREATE TABLE `work_leases` (
	`uid` text PRIMARY KEY NOT NULL,
	`run_id` text NOT NULL,
	`item` integer NOT NULL,
	`version` integer NOT NULL,
	`clock` text,
	`end` text
);
