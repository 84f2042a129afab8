ALTER TABLE `chains` ADD `visited_seq` integer;--> statement-breakpoint
ALTER TABLE `chains` ADD `bytes` integer;--> statement-breakpoint
ALTER TABLE `chains` ADD `oldest_event` integer;--> statement-breakpoint
ALTER TABLE `chains` ADD `oldest_record` integer;--> statement-breakpoint
ALTER TABLE `chains` ADD `rests_until` integer;--> statement-breakpoint
CREATE INDEX `run_sources_run` ON `run_sources` (`workspace`,`run_id`,`node_id`);