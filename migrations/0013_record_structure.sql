-- +goose Up
-- Two facts that could only be read from the wording of a record's reason. The hash does not cover them.
ALTER TABLE records ADD COLUMN reason_values_at BIGINT NOT NULL DEFAULT 0;
ALTER TABLE records ADD COLUMN continuation BOOLEAN NOT NULL DEFAULT FALSE;
