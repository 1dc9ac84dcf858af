-- Times are microseconds since 1970 in every table; 0 means never.

-- +goose Up
CREATE TABLE settings (
    name  TEXT PRIMARY KEY,
    value TEXT NOT NULL
);

CREATE TABLE users (
    id            TEXT PRIMARY KEY,
    email         TEXT NOT NULL UNIQUE,
    password_hash TEXT NOT NULL,
    created       BIGINT NOT NULL
);

CREATE TABLE sign_ins (
    id      TEXT PRIMARY KEY,
    user_id TEXT NOT NULL REFERENCES users ON DELETE CASCADE,
    address TEXT NOT NULL,
    browser TEXT NOT NULL,
    created BIGINT NOT NULL,
    expires BIGINT NOT NULL
);
CREATE INDEX sign_ins_user ON sign_ins (user_id);

CREATE TABLE teams (
    id             TEXT PRIMARY KEY,
    slug           TEXT NOT NULL UNIQUE,
    name           TEXT NOT NULL,
    mode           TEXT NOT NULL,
    config_version BIGINT NOT NULL,
    last_seq       BIGINT NOT NULL,
    last_hash      TEXT NOT NULL,
    created        BIGINT NOT NULL
);

CREATE TABLE members (
    id          TEXT PRIMARY KEY,
    team_id     TEXT NOT NULL REFERENCES teams ON DELETE CASCADE,
    user_id     TEXT NOT NULL REFERENCES users,
    role        TEXT NOT NULL,
    group_names TEXT NOT NULL,
    created     BIGINT NOT NULL,
    UNIQUE (team_id, user_id)
);
CREATE INDEX members_user ON members (user_id);

CREATE TABLE api_keys (
    id         TEXT PRIMARY KEY,
    team_id    TEXT NOT NULL REFERENCES teams ON DELETE CASCADE,
    member_id  TEXT NOT NULL REFERENCES members ON DELETE CASCADE,
    name       TEXT NOT NULL,
    token_hash TEXT NOT NULL UNIQUE,
    token_hint TEXT NOT NULL,
    created    BIGINT NOT NULL
);
CREATE INDEX api_keys_team ON api_keys (team_id);

CREATE TABLE admin_events (
    team_id      TEXT NOT NULL REFERENCES teams ON DELETE CASCADE,
    seq          BIGINT NOT NULL,
    time         BIGINT NOT NULL,
    actor        TEXT NOT NULL,
    via          TEXT NOT NULL,
    action       TEXT NOT NULL,
    subject      TEXT NOT NULL,
    state_before TEXT NOT NULL,
    state_after  TEXT NOT NULL,
    hash         TEXT NOT NULL,
    PRIMARY KEY (team_id, seq)
);
