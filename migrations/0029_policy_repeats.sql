-- +goose Up
-- The values that a policy's YAML aliases repeat take memory like its text, so they count towards its team's total.
ALTER TABLE policy_versions ADD COLUMN repeats BIGINT NOT NULL DEFAULT 0;
