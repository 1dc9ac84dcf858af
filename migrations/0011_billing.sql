-- +goose Up
-- What Stripe last said of a team. It is in the team's row, so a snapshot has it.
ALTER TABLE teams ADD COLUMN billing_customer TEXT NOT NULL DEFAULT '';
ALTER TABLE teams ADD COLUMN billing_subscription TEXT NOT NULL DEFAULT '';
ALTER TABLE teams ADD COLUMN billing_plan TEXT NOT NULL DEFAULT '';
ALTER TABLE teams ADD COLUMN billing_renews BIGINT NOT NULL DEFAULT 0;
ALTER TABLE teams ADD COLUMN billing_cancels BIGINT NOT NULL DEFAULT 0;
ALTER TABLE teams ADD COLUMN billing_grace_ends BIGINT NOT NULL DEFAULT 0;
CREATE INDEX teams_customer ON teams (billing_customer);

-- How long the plan keeps records, which follows a downgrade only after a warning.
ALTER TABLE teams ADD COLUMN plan_retention_days BIGINT NOT NULL DEFAULT 0;
ALTER TABLE teams ADD COLUMN plan_shorter_days BIGINT NOT NULL DEFAULT 0;
ALTER TABLE teams ADD COLUMN plan_shorter_from BIGINT NOT NULL DEFAULT 0;

-- How replicas take turns in talking to Stripe about a team.
CREATE TABLE billing_turns (
    team_id    TEXT PRIMARY KEY REFERENCES teams ON DELETE CASCADE,
    begun      BIGINT NOT NULL DEFAULT 0,
    applied    BIGINT NOT NULL DEFAULT 0,
    reconciled BIGINT NOT NULL DEFAULT 0,
    held_until BIGINT NOT NULL DEFAULT 0
);

CREATE TABLE mailed_warnings (
    team_id TEXT NOT NULL REFERENCES teams ON DELETE CASCADE,
    name    TEXT NOT NULL,
    PRIMARY KEY (team_id, name)
);
