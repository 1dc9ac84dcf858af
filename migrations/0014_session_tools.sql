-- +goose Up
-- A server can turn a tool on within one session, where discovery never sees it.
ALTER TABLE tools ADD COLUMN session_only BOOLEAN NOT NULL DEFAULT FALSE;
