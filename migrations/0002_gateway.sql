-- +goose Up
CREATE TABLE servers (
    id            TEXT PRIMARY KEY,
    team_id       TEXT NOT NULL REFERENCES teams ON DELETE CASCADE,
    slug          TEXT NOT NULL,
    name          TEXT NOT NULL,
    transport     TEXT NOT NULL,
    display_url   TEXT NOT NULL,
    header_names  TEXT NOT NULL,
    endpoint      BYTEA,
    mode          TEXT NOT NULL,
    profile       TEXT NOT NULL,
    tools_version BIGINT NOT NULL,
    health        TEXT NOT NULL,
    health_detail TEXT NOT NULL,
    checked       BIGINT NOT NULL,
    created       BIGINT NOT NULL,
    UNIQUE (team_id, slug)
);

CREATE TABLE tools (
    id                 TEXT PRIMARY KEY,
    team_id            TEXT NOT NULL REFERENCES teams ON DELETE CASCADE,
    server_id          TEXT NOT NULL REFERENCES servers ON DELETE CASCADE,
    name               TEXT NOT NULL,
    position           BIGINT NOT NULL,
    summary            TEXT NOT NULL,
    definition         TEXT NOT NULL,
    fingerprint        TEXT NOT NULL,
    pinned_definition  TEXT NOT NULL,
    pinned_fingerprint TEXT NOT NULL,
    review             TEXT NOT NULL,
    unpinned           BOOLEAN NOT NULL,
    gone               BOOLEAN NOT NULL,
    category           TEXT NOT NULL,
    assessment         TEXT NOT NULL,
    classifier         BIGINT NOT NULL,
    override_category  TEXT NOT NULL,
    override_note      TEXT NOT NULL,
    changed            BIGINT NOT NULL,
    UNIQUE (server_id, name)
);
CREATE INDEX tools_team ON tools (team_id, server_id, position);

-- A policy with no server is the team's baseline.
CREATE TABLE policies (
    id        TEXT PRIMARY KEY,
    team_id   TEXT NOT NULL REFERENCES teams ON DELETE CASCADE,
    server_id TEXT NOT NULL,
    name      TEXT NOT NULL,
    version   BIGINT NOT NULL,
    UNIQUE (team_id, server_id, name)
);

-- Versions outlive their policy, because records point at them.
CREATE TABLE policy_versions (
    team_id   TEXT NOT NULL REFERENCES teams ON DELETE CASCADE,
    policy_id TEXT NOT NULL,
    version   BIGINT NOT NULL,
    text      TEXT NOT NULL,
    author    TEXT NOT NULL,
    note      TEXT NOT NULL,
    created   BIGINT NOT NULL,
    PRIMARY KEY (team_id, policy_id, version)
);

-- Exactly one of agent_id and group_name is set.
CREATE TABLE policy_assignments (
    team_id    TEXT NOT NULL REFERENCES teams ON DELETE CASCADE,
    server_id  TEXT NOT NULL REFERENCES servers ON DELETE CASCADE,
    policy_id  TEXT NOT NULL REFERENCES policies ON DELETE CASCADE,
    agent_id   TEXT NOT NULL,
    group_name TEXT NOT NULL,
    PRIMARY KEY (team_id, server_id, agent_id, group_name)
);

CREATE TABLE agents (
    id               TEXT PRIMARY KEY,
    team_id          TEXT NOT NULL REFERENCES teams ON DELETE CASCADE,
    member_id        TEXT NOT NULL,
    kind             TEXT NOT NULL,
    name             TEXT NOT NULL,
    token_hash       TEXT NOT NULL UNIQUE,
    token_hint       TEXT NOT NULL,
    previous_hash    TEXT NOT NULL,
    previous_expires BIGINT NOT NULL,
    url_key          BOOLEAN NOT NULL,
    unattended       BOOLEAN NOT NULL,
    all_servers      BOOLEAN NOT NULL,
    server_ids       TEXT NOT NULL,
    mode             TEXT NOT NULL,
    expires          BIGINT NOT NULL,
    revoked          BIGINT NOT NULL,
    last_seen        BIGINT NOT NULL,
    last_client      TEXT NOT NULL,
    created          BIGINT NOT NULL
);
CREATE INDEX agents_team ON agents (team_id);
CREATE INDEX agents_previous_hash ON agents (previous_hash);

CREATE TABLE sample_shops (
    team_id TEXT PRIMARY KEY REFERENCES teams ON DELETE CASCADE,
    state   TEXT NOT NULL
);
