CREATE TABLE `channels` (
	`workspace` text NOT NULL,
	`key` text NOT NULL,
	`version` integer NOT NULL,
	`channel` text,
	PRIMARY KEY(`workspace`, `key`)
);
--> statement-breakpoint
CREATE TABLE `flow_nodes` (
	`workspace` text NOT NULL,
	`id` text NOT NULL,
	`number` integer NOT NULL,
	`key` text NOT NULL,
	`folded_key` text NOT NULL,
	`type` text NOT NULL,
	`title` text NOT NULL,
	`folded_title` text NOT NULL,
	`parent_key` text,
	`url` text,
	`run_id` text,
	`created_by` text NOT NULL,
	`created_at` text NOT NULL,
	`folded_body` text NOT NULL,
	`body` text,
	PRIMARY KEY(`workspace`, `id`)
);
--> statement-breakpoint
CREATE UNIQUE INDEX `flow_nodes_key` ON `flow_nodes` (`workspace`,`folded_key`);--> statement-breakpoint
CREATE INDEX `flow_nodes_order` ON `flow_nodes` (`workspace`,`number`);--> statement-breakpoint
CREATE INDEX `flow_nodes_parent` ON `flow_nodes` (`workspace`,`parent_key`,`number`);--> statement-breakpoint
CREATE TABLE `run_sources` (
	`workspace` text NOT NULL,
	`node_id` text NOT NULL,
	`run_id` text NOT NULL,
	PRIMARY KEY(`workspace`, `node_id`, `run_id`)
);
--> statement-breakpoint
CREATE TABLE `runs` (
	`workspace` text NOT NULL,
	`id` text NOT NULL,
	`harness_id` text NOT NULL,
	`status` text NOT NULL,
	`started_at` text NOT NULL,
	`open_roles` text NOT NULL,
	`has_work` integer NOT NULL,
	`version` integer NOT NULL,
	`summary` text NOT NULL,
	PRIMARY KEY(`workspace`, `id`)
);
--> statement-breakpoint
CREATE INDEX `runs_recent` ON `runs` (`workspace`,`started_at`,`id`);--> statement-breakpoint
CREATE INDEX `runs_of_harness` ON `runs` (`workspace`,`harness_id`,`started_at`,`id`);--> statement-breakpoint
CREATE INDEX `runs_with_work` ON `runs` (`workspace`,`has_work`,`started_at`,`id`);--> statement-breakpoint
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
CREATE TABLE `chains` (
	`workspace` text NOT NULL,
	`chain` text NOT NULL,
	PRIMARY KEY(`workspace`, `chain`)
);
--> statement-breakpoint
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
CREATE TABLE `mandates` (
	`workspace` text NOT NULL,
	`uid` text NOT NULL,
	`id` text NOT NULL,
	`repo` text NOT NULL,
	`checkout` text NOT NULL,
	`is_root` integer NOT NULL,
	`is_open` integer NOT NULL,
	`created_at` text NOT NULL,
	`expires_at` text NOT NULL,
	`version` integer NOT NULL,
	`mandate` text NOT NULL,
	PRIMARY KEY(`workspace`, `uid`)
);
--> statement-breakpoint
CREATE INDEX `mandates_id` ON `mandates` (`workspace`,`id`,`created_at`,`uid`);--> statement-breakpoint
CREATE INDEX `mandates_repo` ON `mandates` (`workspace`,`repo`,`created_at`,`uid`);--> statement-breakpoint
CREATE INDEX `mandates_age` ON `mandates` (`workspace`,`created_at`,`uid`);--> statement-breakpoint
CREATE TABLE `approval_requests` (
	`workspace` text NOT NULL,
	`id` text NOT NULL,
	`mandate_uid` text NOT NULL,
	`repo` text NOT NULL,
	`status` text NOT NULL,
	`created_at` text NOT NULL,
	`expires_at` text NOT NULL,
	`version` integer NOT NULL,
	`request` text NOT NULL,
	PRIMARY KEY(`workspace`, `id`)
);
--> statement-breakpoint
CREATE INDEX `approval_requests_mandate` ON `approval_requests` (`workspace`,`mandate_uid`,`created_at`,`id`);--> statement-breakpoint
CREATE INDEX `approval_requests_repo` ON `approval_requests` (`workspace`,`repo`,`created_at`,`id`);--> statement-breakpoint
CREATE TABLE `webhooks` (
	`workspace` text NOT NULL,
	`id` text NOT NULL,
	`name` text NOT NULL,
	`settings` text NOT NULL,
	`sealed` text NOT NULL,
	`starts_after` integer NOT NULL,
	PRIMARY KEY(`workspace`, `id`)
);
--> statement-breakpoint
CREATE UNIQUE INDEX `webhooks_name` ON `webhooks` (`workspace`,`name`);--> statement-breakpoint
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
	`wrapped` text NOT NULL,
	`wrapped_next` text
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
CREATE TABLE `harness_versions` (
	`workspace` text NOT NULL,
	`id` text NOT NULL,
	`harness_id` text NOT NULL,
	`version` integer NOT NULL,
	`changelog` text,
	`created_by` text NOT NULL,
	`created_at` text NOT NULL,
	`published_at` text,
	`content` text NOT NULL,
	PRIMARY KEY(`workspace`, `id`)
);
--> statement-breakpoint
CREATE UNIQUE INDEX `harness_versions_number` ON `harness_versions` (`workspace`,`harness_id`,`version`);--> statement-breakpoint
CREATE TABLE `harnesses` (
	`workspace` text NOT NULL,
	`id` text NOT NULL,
	`name` text NOT NULL,
	`folded_name` text NOT NULL,
	`description` text,
	`type` text,
	`archived` integer NOT NULL,
	`last_version` integer NOT NULL,
	`published_version_id` text,
	`published_version` integer,
	`created_at` text NOT NULL,
	PRIMARY KEY(`workspace`, `id`)
);
--> statement-breakpoint
CREATE UNIQUE INDEX `harnesses_name` ON `harnesses` (`workspace`,`folded_name`);--> statement-breakpoint
CREATE TABLE `freezes` (
	`workspace` text PRIMARY KEY NOT NULL,
	`freeze` text NOT NULL
);
--> statement-breakpoint
CREATE TABLE `logins` (
	`digest` text PRIMARY KEY NOT NULL,
	`code` text NOT NULL,
	`machine` text NOT NULL,
	`address` text,
	`scopes` text NOT NULL,
	`workspace` text,
	`status` text NOT NULL,
	`key_id` text,
	`expires_at` text NOT NULL
);
--> statement-breakpoint
CREATE UNIQUE INDEX `logins_code_unique` ON `logins` (`code`);--> statement-breakpoint
CREATE INDEX `logins_expiry` ON `logins` (`expires_at`);--> statement-breakpoint
CREATE TABLE `mandate_names` (
	`workspace` text NOT NULL,
	`repo` text NOT NULL,
	`checkout` text NOT NULL,
	`id` text NOT NULL,
	`uid` text NOT NULL,
	`reserved_until` integer NOT NULL,
	PRIMARY KEY(`workspace`, `repo`, `checkout`, `id`)
);
--> statement-breakpoint
CREATE TABLE `agents` (
	`workspace` text NOT NULL,
	`key` text NOT NULL,
	`credential_id` text NOT NULL,
	`loop_guard` text,
	PRIMARY KEY(`workspace`, `key`)
);
--> statement-breakpoint
CREATE TABLE `invitations` (
	`digest` text PRIMARY KEY NOT NULL,
	`workspace` text NOT NULL,
	`id` text NOT NULL,
	`name` text NOT NULL,
	`role` text NOT NULL,
	`made_by` text NOT NULL,
	`invited_by` text NOT NULL,
	`expires_at` text NOT NULL
);
--> statement-breakpoint
CREATE TABLE `passkey_challenges` (
	`challenge` text PRIMARY KEY NOT NULL,
	`holder` text NOT NULL,
	`expires_at` text NOT NULL
);
--> statement-breakpoint
CREATE INDEX `passkey_challenges_expiry` ON `passkey_challenges` (`expires_at`);--> statement-breakpoint
CREATE TABLE `passkeys` (
	`credential_id` text PRIMARY KEY NOT NULL,
	`workspace` text NOT NULL,
	`person_id` text NOT NULL,
	`id` text NOT NULL,
	`name` text NOT NULL,
	`host` text NOT NULL,
	`public_key` text NOT NULL,
	`counter` integer NOT NULL,
	`created_at` text NOT NULL,
	`last_used_at` text
);
--> statement-breakpoint
CREATE INDEX `passkeys_person` ON `passkeys` (`workspace`,`person_id`);--> statement-breakpoint
CREATE TABLE `last_listings` (
	`workspace` text NOT NULL,
	`repo` text NOT NULL,
	`profile` text NOT NULL,
	`revision` text NOT NULL,
	`tools` text NOT NULL,
	PRIMARY KEY(`workspace`, `repo`, `profile`)
);
--> statement-breakpoint
CREATE TABLE `profiles` (
	`workspace` text NOT NULL,
	`repo` text NOT NULL,
	`name` text NOT NULL,
	`namespace` text NOT NULL,
	`revision` text NOT NULL,
	`definition` text NOT NULL,
	`updated_at` text NOT NULL,
	PRIMARY KEY(`workspace`, `repo`, `name`)
);
--> statement-breakpoint
CREATE TABLE `secrets` (
	`workspace` text NOT NULL,
	`ref` text NOT NULL,
	`ciphertext` text NOT NULL,
	`updated_at` text NOT NULL,
	PRIMARY KEY(`workspace`, `ref`)
);
--> statement-breakpoint
CREATE TABLE `sign_in_links` (
	`digest` text PRIMARY KEY NOT NULL,
	`workspace` text NOT NULL,
	`person_id` text NOT NULL,
	`made_by` text NOT NULL,
	`next` text NOT NULL,
	`expires_at` text NOT NULL
);
--> statement-breakpoint
CREATE TABLE `triggers` (
	`id` text PRIMARY KEY NOT NULL,
	`workspace` text NOT NULL,
	`name` text NOT NULL,
	`trigger` text NOT NULL,
	`sealed_secret` text NOT NULL
);
--> statement-breakpoint
CREATE UNIQUE INDEX `triggers_name` ON `triggers` (`workspace`,`name`);--> statement-breakpoint
CREATE TABLE `connection_attempts` (
	`id` text PRIMARY KEY NOT NULL,
	`workspace` text NOT NULL,
	`repo` text NOT NULL,
	`profile` text NOT NULL,
	`secret_ref` text NOT NULL,
	`flow` text,
	`status` text NOT NULL,
	`problem` text,
	`expires_at` text NOT NULL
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
