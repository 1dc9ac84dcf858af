-- +goose Up
-- What a member has granted to an OAuth client. The grant itself is an agent.
CREATE TABLE consents (
    agent_id      TEXT PRIMARY KEY REFERENCES agents ON DELETE CASCADE,
    team_id       TEXT NOT NULL REFERENCES teams ON DELETE CASCADE,
    client        TEXT NOT NULL,
    resource      TEXT NOT NULL,
    redirect_uri  TEXT NOT NULL,
    challenge     TEXT NOT NULL,
    code_hash     TEXT NOT NULL UNIQUE,
    family_hash   TEXT NOT NULL,
    refresh_hash  TEXT NOT NULL,
    previous_hash TEXT NOT NULL,
    rotated       BIGINT NOT NULL,
    expires       BIGINT NOT NULL
);
CREATE INDEX consents_family ON consents (family_hash);
CREATE INDEX consents_team ON consents (team_id);
