-- +goose Up
-- The public catalogue. No table here refers to a team.
CREATE TABLE catalog_servers (
    id           TEXT PRIMARY KEY,
    origin       TEXT NOT NULL,
    source       TEXT NOT NULL,
    name         TEXT NOT NULL,
    listing      TEXT NOT NULL,
    profile      TEXT NOT NULL,
    record       TEXT NOT NULL,
    classifier   BIGINT NOT NULL,
    scan_url     TEXT NOT NULL,
    scan_host    TEXT NOT NULL,
    scanned_url  TEXT NOT NULL,
    scanned      BIGINT NOT NULL,
    tried        BIGINT NOT NULL,
    not_before   BIGINT NOT NULL,
    problem      TEXT NOT NULL,
    listed       BIGINT NOT NULL,
    seq          BIGINT NOT NULL,
    changed      BIGINT NOT NULL,
    digest       TEXT NOT NULL,
    search_names TEXT NOT NULL,
    search_tools TEXT NOT NULL
);
CREATE INDEX catalog_servers_seq ON catalog_servers (seq);
CREATE INDEX catalog_servers_classifier ON catalog_servers (classifier);
CREATE INDEX catalog_servers_host ON catalog_servers (scan_host);

CREATE TABLE catalog_tools (
    server_id   TEXT NOT NULL REFERENCES catalog_servers ON DELETE CASCADE,
    position    BIGINT NOT NULL,
    slug        TEXT NOT NULL,
    name        TEXT NOT NULL,
    summary     TEXT NOT NULL,
    fingerprint TEXT NOT NULL,
    assessment  TEXT NOT NULL,
    definition  TEXT NOT NULL,
    PRIMARY KEY (server_id, position)
);

CREATE TABLE catalog_remotes (
    server_id TEXT NOT NULL REFERENCES catalog_servers ON DELETE CASCADE,
    url       TEXT NOT NULL,
    PRIMARY KEY (server_id, url)
);
CREATE INDEX catalog_remotes_url ON catalog_remotes (url);

-- A change outlives its server, so that a deletion can be read.
CREATE TABLE catalog_changes (
    seq       BIGINT PRIMARY KEY,
    time      BIGINT NOT NULL,
    kind      TEXT NOT NULL,
    server_id TEXT NOT NULL,
    name      TEXT NOT NULL,
    source    TEXT NOT NULL,
    detail    TEXT NOT NULL
);
CREATE INDEX catalog_changes_server ON catalog_changes (server_id, seq);

-- One row. Writers lock it, so changes commit in the order of their numbers.
CREATE TABLE catalog_state (
    id          BIGINT PRIMARY KEY,
    seq         BIGINT NOT NULL,
    holder      TEXT NOT NULL,
    held_until  BIGINT NOT NULL,
    progress    TEXT NOT NULL
);
INSERT INTO catalog_state VALUES (1, 0, '', 0, '{}');
