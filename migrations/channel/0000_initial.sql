CREATE TABLE `contract_changes` (
	`n` integer PRIMARY KEY AUTOINCREMENT NOT NULL,
	`conversation` integer NOT NULL,
	`contract` text,
	`decision` text
);
--> statement-breakpoint
CREATE INDEX `contract_changes_conversation` ON `contract_changes` (`conversation`);--> statement-breakpoint
CREATE TABLE `conversations` (
	`n` integer PRIMARY KEY AUTOINCREMENT NOT NULL,
	`title` text NOT NULL,
	`purpose` text,
	`success_criteria` text,
	`contract` text,
	`status` text NOT NULL,
	`outcome` text,
	`messages` integer DEFAULT 0 NOT NULL,
	`state_version` integer DEFAULT 0 NOT NULL,
	`created_by` text NOT NULL,
	`created_at` text NOT NULL,
	`last_message_at` text,
	`closed_at` text
);
--> statement-breakpoint
CREATE INDEX `conversations_status` ON `conversations` (`status`);--> statement-breakpoint
CREATE TABLE `members` (
	`agent` text PRIMARY KEY NOT NULL,
	`name` text NOT NULL,
	`present` integer NOT NULL,
	`resumed_trip` integer DEFAULT 0 NOT NULL
);
--> statement-breakpoint
CREATE TABLE `messages` (
	`n` integer PRIMARY KEY AUTOINCREMENT NOT NULL,
	`conversation` integer NOT NULL,
	`agent` text,
	`sender` text NOT NULL,
	`sent_at` text NOT NULL,
	`status` text NOT NULL,
	`held_by` text,
	`seq` integer,
	`version` integer,
	`delivered_at` text,
	`preview` text NOT NULL,
	`governed_by` text,
	`trip` integer,
	`review_due_at` integer,
	`review` text,
	`decided` text,
	`body` text NOT NULL,
	`contracts` text NOT NULL
);
--> statement-breakpoint
CREATE UNIQUE INDEX `messages_seq` ON `messages` (`seq`);--> statement-breakpoint
CREATE INDEX `messages_sent` ON `messages` (`conversation`);--> statement-breakpoint
CREATE INDEX `messages_thread` ON `messages` (`conversation`,`seq`);--> statement-breakpoint
CREATE INDEX `messages_sender` ON `messages` (`agent`);--> statement-breakpoint
CREATE INDEX `messages_held` ON `messages` (`conversation`) WHERE status = 'pending';--> statement-breakpoint
CREATE TABLE `profile` (
	`name` text PRIMARY KEY NOT NULL,
	`mode` text,
	`created_at` text NOT NULL
);
--> statement-breakpoint
CREATE TABLE `receipts` (
	`seq` integer NOT NULL,
	`agent` text NOT NULL,
	`conversation` integer NOT NULL,
	`version` integer NOT NULL,
	`addressed` integer NOT NULL,
	`read_at` text,
	PRIMARY KEY(`seq`, `agent`)
);
--> statement-breakpoint
CREATE INDEX `receipts_unread` ON `receipts` (`agent`,`conversation`,`seq`) WHERE read_at is null;--> statement-breakpoint
CREATE TABLE `state_docs` (
	`conversation` integer NOT NULL,
	`version` integer NOT NULL,
	`bytes` integer NOT NULL,
	`updated_by` text NOT NULL,
	`updated_at` text NOT NULL,
	`content` text NOT NULL,
	PRIMARY KEY(`conversation`, `version`)
);
--> statement-breakpoint
CREATE TABLE `tallies` (
	`conversation` integer NOT NULL,
	`agent` text NOT NULL,
	`unread` integer NOT NULL,
	`mentions` integer NOT NULL,
	`verdicts` integer NOT NULL,
	`unread_since` integer NOT NULL,
	`hidden` integer NOT NULL,
	PRIMARY KEY(`conversation`, `agent`)
);
--> statement-breakpoint
CREATE INDEX `tallies_agent` ON `tallies` (`agent`,`hidden`);--> statement-breakpoint
CREATE TABLE `verdicts` (
	`agent` text NOT NULL,
	`conversation` integer NOT NULL,
	`version` integer NOT NULL,
	`notice` text NOT NULL,
	PRIMARY KEY(`agent`, `conversation`, `version`)
);
--> statement-breakpoint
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