-- +goose Up
-- Neither column is covered by the hash.
ALTER TABLE records ADD COLUMN follow_up BOOLEAN NOT NULL DEFAULT FALSE;
ALTER TABLE records ADD COLUMN budgets TEXT NOT NULL DEFAULT '';
UPDATE records SET follow_up = TRUE WHERE approval_id <> ''
    AND NOT EXISTS (SELECT 1 FROM approvals WHERE approvals.id = records.approval_id AND approvals.record_seq = records.seq);
CREATE INDEX records_repeats ON records (team_id, time) WHERE repeats > 0;

-- The old counts were of records. The job counts again from the start.
DELETE FROM call_count_heads;
DROP TABLE call_counts;
CREATE TABLE call_counts (
    team_id   TEXT NOT NULL REFERENCES teams ON DELETE CASCADE,
    span      BIGINT NOT NULL,
    start     BIGINT NOT NULL,
    server_id TEXT NOT NULL,
    server    TEXT NOT NULL,
    tool      TEXT NOT NULL,
    verdict   TEXT NOT NULL,
    calls     BIGINT NOT NULL,
    PRIMARY KEY (team_id, span, start, server_id, server, tool, verdict)
);

-- The calls of all tools together, by quarter of an hour.
CREATE TABLE call_totals (
    team_id TEXT NOT NULL REFERENCES teams ON DELETE CASCADE,
    start   BIGINT NOT NULL,
    verdict TEXT NOT NULL,
    calls   BIGINT NOT NULL,
    PRIMARY KEY (team_id, start, verdict)
);

CREATE TABLE removed_servers (
    team_id TEXT NOT NULL REFERENCES teams ON DELETE CASCADE,
    id      TEXT NOT NULL,
    slug    TEXT NOT NULL,
    removed BIGINT NOT NULL,
    PRIMARY KEY (team_id, id)
);
INSERT INTO removed_servers (team_id, id, slug, removed)
    SELECT team_id, server_id, MAX(server), MAX(time) FROM records
    WHERE server_id <> '' AND NOT EXISTS (SELECT 1 FROM servers WHERE servers.id = records.server_id)
    GROUP BY team_id, server_id;

ALTER TABLE approvals ADD COLUMN grant_id TEXT NOT NULL DEFAULT '';
ALTER TABLE alert_deliveries ADD COLUMN sent_to TEXT NOT NULL DEFAULT '';
