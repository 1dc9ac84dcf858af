-- +goose Up
-- Why a call got its own category. The hash does not cover it.
ALTER TABLE records ADD COLUMN evidence TEXT NOT NULL DEFAULT '';
