-- +goose Up
CREATE TABLE alert_channels (
    id         TEXT PRIMARY KEY,
    team_id    TEXT NOT NULL REFERENCES teams ON DELETE CASCADE,
    name       TEXT NOT NULL,
    kind       TEXT NOT NULL,
    topics     TEXT NOT NULL,
    member_ids TEXT NOT NULL,
    target     BYTEA,
    base_url   TEXT NOT NULL,
    paused     BOOLEAN NOT NULL,
    created    BIGINT NOT NULL
);
CREATE INDEX alert_channels_team ON alert_channels (team_id);

-- How far a team's data has been searched for events, and which episodes are open.
CREATE TABLE alert_watches (
    team_id        TEXT PRIMARY KEY REFERENCES teams ON DELETE CASCADE,
    version        BIGINT NOT NULL,
    seq            BIGINT NOT NULL,
    config_version BIGINT NOT NULL,
    ailing         BIGINT NOT NULL,
    wake           BIGINT NOT NULL,
    memory         TEXT NOT NULL,
    mail_hour      BIGINT NOT NULL,
    mails          BIGINT NOT NULL
);

-- The outbox, and the delivery log once a row no longer waits.
CREATE TABLE alert_deliveries (
    id         TEXT PRIMARY KEY,
    team_id    TEXT NOT NULL REFERENCES teams ON DELETE CASCADE,
    channel_id TEXT NOT NULL REFERENCES alert_channels ON DELETE CASCADE,
    type       TEXT NOT NULL,
    title      TEXT NOT NULL,
    payload    TEXT NOT NULL,
    status     TEXT NOT NULL,
    attempts   BIGINT NOT NULL,
    due        BIGINT NOT NULL,
    lease      TEXT NOT NULL,
    detail     TEXT NOT NULL,
    created    BIGINT NOT NULL
);
CREATE INDEX alert_deliveries_due ON alert_deliveries (due) WHERE status = 'waiting';
CREATE INDEX alert_deliveries_channel ON alert_deliveries (channel_id, status, created);
CREATE INDEX alert_deliveries_team ON alert_deliveries (team_id, created);

CREATE TABLE alert_streams (
    channel_id TEXT PRIMARY KEY REFERENCES alert_channels ON DELETE CASCADE,
    team_id    TEXT NOT NULL REFERENCES teams ON DELETE CASCADE,
    seq        BIGINT NOT NULL,
    batch_end  BIGINT NOT NULL,
    failures   BIGINT NOT NULL,
    due        BIGINT NOT NULL,
    lease      TEXT NOT NULL,
    detail     TEXT NOT NULL
);
