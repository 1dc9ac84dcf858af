-- +goose Up
ALTER TABLE teams ADD COLUMN keys_only BOOLEAN NOT NULL DEFAULT FALSE;
ALTER TABLE teams ADD COLUMN retention_days BIGINT NOT NULL DEFAULT 0;
ALTER TABLE teams ADD COLUMN shorter_days BIGINT NOT NULL DEFAULT 0;
ALTER TABLE teams ADD COLUMN shorter_from BIGINT NOT NULL DEFAULT 0;

ALTER TABLE approvals ADD COLUMN outside_seq BIGINT NOT NULL DEFAULT 0;
ALTER TABLE approvals ADD COLUMN private_seq BIGINT NOT NULL DEFAULT 0;

-- The partial indexes leave out what most calls are, so those do not pay for them.
CREATE INDEX records_server ON records (team_id, server, seq);
CREATE INDEX records_member ON records (team_id, member, seq);
CREATE INDEX records_category ON records (team_id, category, seq);
CREATE INDEX records_verdict ON records (team_id, verdict, seq) WHERE verdict <> 'allow';
CREATE INDEX records_approver ON records (team_id, approver, seq) WHERE approver <> '';
CREATE INDEX records_outcome ON records (team_id, outcome, seq) WHERE outcome <> 'ok';

CREATE TABLE checkpoints (
    team_id   TEXT NOT NULL REFERENCES teams ON DELETE CASCADE,
    chain     TEXT NOT NULL,
    kind      TEXT NOT NULL,
    through   BIGINT NOT NULL,
    hash      TEXT NOT NULL,
    time      BIGINT NOT NULL,
    signature TEXT NOT NULL,
    PRIMARY KEY (team_id, chain, kind, through)
);

-- Counts of records by hour and by day, up to the team's row in call_count_heads.
CREATE TABLE call_counts (
    team_id TEXT NOT NULL REFERENCES teams ON DELETE CASCADE,
    span    BIGINT NOT NULL,
    start   BIGINT NOT NULL,
    server  TEXT NOT NULL,
    tool    TEXT NOT NULL,
    verdict TEXT NOT NULL,
    calls   BIGINT NOT NULL,
    PRIMARY KEY (team_id, span, start, server, tool, verdict)
);

CREATE TABLE call_count_heads (
    team_id TEXT PRIMARY KEY REFERENCES teams ON DELETE CASCADE,
    seq     BIGINT NOT NULL
);
