CREATE TABLE `callouts` (
	`source` text PRIMARY KEY NOT NULL,
	`version` integer NOT NULL,
	`notice_id` text
);
--> statement-breakpoint
CREATE TABLE `held_in` (
	`channel_id` text PRIMARY KEY NOT NULL
);
--> statement-breakpoint
CREATE TABLE `notices` (
	`cursor` integer PRIMARY KEY AUTOINCREMENT NOT NULL,
	`source` text NOT NULL,
	`version` integer NOT NULL,
	`notice` text NOT NULL,
	`is_callout` integer DEFAULT false NOT NULL
);
--> statement-breakpoint
CREATE UNIQUE INDEX `notices_once` ON `notices` (`source`,`version`);--> statement-breakpoint
CREATE INDEX `notices_callouts` ON `notices` (`is_callout`) WHERE is_callout = 1;--> statement-breakpoint
CREATE TABLE `sends` (
	`id` integer PRIMARY KEY AUTOINCREMENT NOT NULL,
	`at` integer NOT NULL
);
--> statement-breakpoint
CREATE INDEX `sends_at` ON `sends` (`at`);--> statement-breakpoint
CREATE TABLE `standing` (
	`id` integer PRIMARY KEY NOT NULL,
	`last_seen_at` integer,
	`sent` integer NOT NULL,
	`trip` integer
);
--> statement-breakpoint
CREATE TABLE `trips` (
	`n` integer PRIMARY KEY NOT NULL,
	`decision` text NOT NULL
);
--> statement-breakpoint
CREATE TABLE `unread_marks` (
	`conversation` text PRIMARY KEY NOT NULL,
	`channel` text NOT NULL,
	`title` text NOT NULL,
	`version` integer NOT NULL,
	`unread` integer NOT NULL,
	`mentions` integer NOT NULL,
	`verdicts` integer NOT NULL,
	`unread_since` integer NOT NULL
);
--> statement-breakpoint
CREATE INDEX `unread_marks_waiting` ON `unread_marks` (`conversation`) WHERE unread + verdicts > 0;--> statement-breakpoint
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
CREATE INDEX `timers_due` ON `timers` (`due_at`);