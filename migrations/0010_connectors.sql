-- +goose Up
ALTER TABLE connections ADD COLUMN token_hash TEXT NOT NULL DEFAULT '';
ALTER TABLE connections ADD COLUMN token_hint TEXT NOT NULL DEFAULT '';
ALTER TABLE connections ADD COLUMN socket_id TEXT NOT NULL DEFAULT '';
ALTER TABLE connections ADD COLUMN run_id TEXT NOT NULL DEFAULT '';
ALTER TABLE connections ADD COLUMN replica TEXT NOT NULL DEFAULT '';
ALTER TABLE connections ADD COLUMN seen BIGINT NOT NULL DEFAULT 0;
ALTER TABLE connections ADD COLUMN listed BOOLEAN NOT NULL DEFAULT FALSE;
CREATE UNIQUE INDEX connections_token ON connections (token_hash) WHERE token_hash <> '';
CREATE INDEX connections_seen ON connections (seen) WHERE socket_id <> '';
