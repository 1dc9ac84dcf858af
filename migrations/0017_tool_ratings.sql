-- +goose Up
-- A milder assessment by a newer classifier waits here until a person accepts it.
ALTER TABLE tools ADD COLUMN proposed TEXT;
ALTER TABLE tools ADD COLUMN proposal_declined BOOLEAN NOT NULL DEFAULT FALSE;
-- The assessment of the pinned definition, while the listed one differs.
ALTER TABLE tools ADD COLUMN pinned_assessment TEXT;
