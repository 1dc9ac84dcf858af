-- +goose Up
-- Records copy names instead of pointing at rows, so that they keep saying what
-- was true at the time. They have no foreign key, which every call would pay for.
CREATE TABLE records (
    team_id          TEXT NOT NULL,
    seq              BIGINT NOT NULL,
    time             BIGINT NOT NULL,
    agent_id         TEXT NOT NULL,
    agent            TEXT NOT NULL,
    member           TEXT NOT NULL,
    address          TEXT NOT NULL,
    client           TEXT NOT NULL,
    session          TEXT NOT NULL,
    request_id       TEXT NOT NULL,
    server_id        TEXT NOT NULL,
    server           TEXT NOT NULL,
    method           TEXT NOT NULL,
    tool             TEXT NOT NULL,
    category         TEXT NOT NULL,
    arguments        TEXT NOT NULL,
    arguments_digest TEXT NOT NULL,
    verdict          TEXT NOT NULL,
    observed         TEXT NOT NULL,
    rule             TEXT NOT NULL,
    rule_line        BIGINT NOT NULL,
    policy_id        TEXT NOT NULL,
    policy_version   BIGINT NOT NULL,
    reason           TEXT NOT NULL,
    approval_id      TEXT NOT NULL,
    approver         TEXT NOT NULL,
    hash             TEXT NOT NULL,
    outcome          TEXT NOT NULL,
    detail           TEXT NOT NULL,
    latency          BIGINT NOT NULL,
    repeats          BIGINT NOT NULL,
    PRIMARY KEY (team_id, seq)
);
CREATE INDEX records_agent ON records (team_id, agent_id, seq);
CREATE INDEX records_tool ON records (team_id, tool, seq);
CREATE INDEX records_approval ON records (team_id, approval_id) WHERE approval_id <> '';

CREATE TABLE counters (
    team_id TEXT NOT NULL REFERENCES teams ON DELETE CASCADE,
    name    TEXT NOT NULL,
    buckets BYTEA,
    expires BIGINT NOT NULL,
    PRIMARY KEY (team_id, name)
);

CREATE TABLE approvals (
    id               TEXT PRIMARY KEY,
    team_id          TEXT NOT NULL REFERENCES teams ON DELETE CASCADE,
    call_key         TEXT NOT NULL,
    grant_key        TEXT NOT NULL,
    record_seq       BIGINT NOT NULL,
    agent_id         TEXT NOT NULL,
    agent            TEXT NOT NULL,
    server_id        TEXT NOT NULL,
    server           TEXT NOT NULL,
    method           TEXT NOT NULL,
    tool             TEXT NOT NULL,
    sealed_arguments BYTEA,
    approvers        TEXT NOT NULL,
    status           TEXT NOT NULL,
    decided_by       TEXT NOT NULL,
    note             TEXT NOT NULL,
    created          BIGINT NOT NULL,
    decided          BIGINT NOT NULL,
    expires          BIGINT NOT NULL
);
CREATE INDEX approvals_call ON approvals (team_id, call_key, expires);
CREATE INDEX approvals_status ON approvals (team_id, status, created);
CREATE INDEX approvals_open ON approvals (expires) WHERE status IN ('pending', 'approved');

CREATE TABLE grants (
    id         TEXT PRIMARY KEY,
    team_id    TEXT NOT NULL REFERENCES teams ON DELETE CASCADE,
    grant_key  TEXT NOT NULL,
    agent_id   TEXT NOT NULL,
    agent      TEXT NOT NULL,
    server_id  TEXT NOT NULL,
    server     TEXT NOT NULL,
    tool       TEXT NOT NULL,
    calls      BIGINT NOT NULL,
    remaining  BIGINT NOT NULL,
    granted_by TEXT NOT NULL,
    created    BIGINT NOT NULL,
    expires    BIGINT NOT NULL
);
CREATE INDEX grants_key ON grants (team_id, grant_key);

-- Marks are short-lived facts that replicas share: who owns a task, which
-- continuation may be spent, which session has ended.
CREATE TABLE marks (
    team_id   TEXT NOT NULL REFERENCES teams ON DELETE CASCADE,
    kind      TEXT NOT NULL,
    name      TEXT NOT NULL,
    agent_id  TEXT NOT NULL,
    server_id TEXT NOT NULL,
    value     TEXT NOT NULL,
    expires   BIGINT NOT NULL,
    PRIMARY KEY (team_id, kind, name)
);
CREATE INDEX marks_expires ON marks (expires);
