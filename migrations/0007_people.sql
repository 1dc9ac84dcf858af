-- +goose Up
ALTER TABLE teams ADD COLUMN self_approval BOOLEAN NOT NULL DEFAULT FALSE;

ALTER TABLE members ADD COLUMN suspended BIGINT NOT NULL DEFAULT 0;
ALTER TABLE members ADD COLUMN signed_out BIGINT NOT NULL DEFAULT 0;
ALTER TABLE members ADD COLUMN visited BIGINT NOT NULL DEFAULT 0;

ALTER TABLE api_keys ADD COLUMN role TEXT NOT NULL DEFAULT 'viewer';
ALTER TABLE api_keys ADD COLUMN expires BIGINT NOT NULL DEFAULT 0;
ALTER TABLE api_keys ADD COLUMN last_used BIGINT NOT NULL DEFAULT 0;
UPDATE api_keys SET role = (SELECT role FROM members WHERE members.id = api_keys.member_id);

CREATE TABLE invitations (
    id          TEXT PRIMARY KEY,
    team_id     TEXT NOT NULL REFERENCES teams ON DELETE CASCADE,
    member_id   TEXT NOT NULL REFERENCES members ON DELETE CASCADE,
    invited_by  TEXT NOT NULL,
    email       TEXT NOT NULL,
    role        TEXT NOT NULL,
    group_names TEXT NOT NULL,
    token_hash  TEXT NOT NULL UNIQUE,
    mailed      BOOLEAN NOT NULL,
    created     BIGINT NOT NULL,
    expires     BIGINT NOT NULL,
    UNIQUE (email, team_id)
);
CREATE INDEX invitations_team ON invitations (team_id);

-- A server with no row here is open to every member.
CREATE TABLE server_groups (
    team_id    TEXT NOT NULL REFERENCES teams ON DELETE CASCADE,
    server_id  TEXT NOT NULL REFERENCES servers ON DELETE CASCADE,
    group_name TEXT NOT NULL,
    PRIMARY KEY (team_id, server_id, group_name)
);

-- Teams that are gone, and whose records are still being removed.
CREATE TABLE deleted_teams (
    id TEXT PRIMARY KEY
);

ALTER TABLE users ADD COLUMN verified BIGINT NOT NULL DEFAULT 0;
ALTER TABLE users ADD COLUMN totp_secret BYTEA;
ALTER TABLE users ADD COLUMN totp_enabled BIGINT NOT NULL DEFAULT 0;
ALTER TABLE users ADD COLUMN totp_step BIGINT NOT NULL DEFAULT 0;

ALTER TABLE sign_ins ADD COLUMN last_seen BIGINT NOT NULL DEFAULT 0;

CREATE TABLE account_tokens (
    hash    TEXT PRIMARY KEY,
    user_id TEXT NOT NULL REFERENCES users ON DELETE CASCADE,
    purpose TEXT NOT NULL,
    expires BIGINT NOT NULL
);
CREATE INDEX account_tokens_user ON account_tokens (user_id, purpose);

CREATE TABLE identities (
    issuer  TEXT NOT NULL,
    subject TEXT NOT NULL,
    user_id TEXT NOT NULL REFERENCES users ON DELETE CASCADE,
    PRIMARY KEY (issuer, subject),
    UNIQUE (user_id, issuer)
);

CREATE TABLE attempts (
    name    TEXT PRIMARY KEY,
    made    BIGINT NOT NULL,
    expires BIGINT NOT NULL
);
