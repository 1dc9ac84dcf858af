-- +goose Up
ALTER TABLE servers ADD COLUMN personal BOOLEAN NOT NULL DEFAULT FALSE;
ALTER TABLE servers ADD COLUMN undiscovered BOOLEAN NOT NULL DEFAULT FALSE;
ALTER TABLE servers ADD COLUMN issuer TEXT NOT NULL DEFAULT '';
ALTER TABLE servers ADD COLUMN oauth_client BYTEA;

-- A connection with no member is the team's.
CREATE TABLE connections (
    id            TEXT PRIMARY KEY,
    team_id       TEXT NOT NULL REFERENCES teams ON DELETE CASCADE,
    server_id     TEXT NOT NULL REFERENCES servers ON DELETE CASCADE,
    member_id     TEXT NOT NULL,
    maker_id      TEXT NOT NULL,
    tokens        BYTEA,
    scope         TEXT NOT NULL,
    wanted_scope  TEXT NOT NULL,
    renewed       BIGINT NOT NULL,
    expires       BIGINT NOT NULL,
    version       BIGINT NOT NULL,
    leased_until  BIGINT NOT NULL,
    trouble       TEXT NOT NULL,
    died          BIGINT NOT NULL,
    notice_due    BIGINT NOT NULL,
    created       BIGINT NOT NULL,
    UNIQUE (server_id, member_id)
);
CREATE INDEX connections_team ON connections (team_id, member_id);
CREATE INDEX connections_notice ON connections (notice_due) WHERE notice_due > 0;
