CREATE TABLE `transfer_rows` (
	`transfer` text NOT NULL,
	`source` text NOT NULL,
	`key` blob NOT NULL,
	`c0` blob,
	`c1` blob,
	`c2` blob,
	`c3` blob,
	`c4` blob,
	`c5` blob,
	`c6` blob,
	`c7` blob,
	`c8` blob,
	`c9` blob,
	`c10` blob,
	`c11` blob,
	`c12` blob,
	`c13` blob,
	`c14` blob,
	`c15` blob,
	`c16` blob,
	`c17` blob,
	`c18` blob,
	`c19` blob,
	`c20` blob,
	`c21` blob,
	`c22` blob,
	`c23` blob,
	PRIMARY KEY(`transfer`, `source`, `key`)
);
--> statement-breakpoint
CREATE TABLE `transfers` (
	`id` text PRIMARY KEY NOT NULL,
	`workspace` text NOT NULL,
	`state` text NOT NULL,
	`owner` text NOT NULL,
	`manifest` text,
	`parts` integer DEFAULT 0 NOT NULL,
	`open_object` text,
	`audit_base` integer DEFAULT 0 NOT NULL,
	`expires_at` integer NOT NULL
);
--> statement-breakpoint
CREATE INDEX `transfers_workspace` ON `transfers` (`workspace`);