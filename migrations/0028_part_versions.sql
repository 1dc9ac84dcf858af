-- +goose Up
-- These let a replica read again only the part of a team's configuration that has changed.
ALTER TABLE teams RENAME COLUMN agents_added TO agents_version;
ALTER TABLE teams ADD COLUMN members_version BIGINT NOT NULL DEFAULT 0;
ALTER TABLE teams ADD COLUMN servers_version BIGINT NOT NULL DEFAULT 0;
ALTER TABLE agents ADD COLUMN version BIGINT NOT NULL DEFAULT 0;
CREATE INDEX agents_version ON agents (team_id, version);
-- Counting agents and checking a name hold the team's lock, so they read only this index.
CREATE INDEX agents_names ON agents (team_id, revoked, member_id, name);
DROP INDEX agents_team;
