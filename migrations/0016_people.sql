-- +goose Up
-- token_unused is set from a rotation until the new token is first presented.
ALTER TABLE agents ADD COLUMN rotated BIGINT NOT NULL DEFAULT 0;
ALTER TABLE agents ADD COLUMN token_unused BOOLEAN NOT NULL DEFAULT FALSE;
UPDATE agents SET rotated = COALESCE((
    SELECT MAX(time) FROM admin_events
    WHERE admin_events.team_id = agents.team_id AND action = 'agent.rotate' AND state_after LIKE agents.token_hint || ',%'
), 0);

-- made_with names the key that created this one, as the admin log does. parent_id is its nearest ancestor that is not revoked.
ALTER TABLE api_keys ADD COLUMN made_with TEXT NOT NULL DEFAULT '';
ALTER TABLE api_keys ADD COLUMN parent_id TEXT NOT NULL DEFAULT '';
UPDATE api_keys SET made_with = COALESCE((
    SELECT MAX(via) FROM admin_events
    WHERE admin_events.team_id = api_keys.team_id AND action = 'api_key.create' AND via LIKE 'API key %'
        AND subject = api_keys.name AND state_after LIKE api_keys.token_hint || ',%'
), '');
UPDATE api_keys SET parent_id = COALESCE((
    SELECT MAX(parent.id) FROM api_keys parent
    WHERE parent.team_id = api_keys.team_id AND parent.id <> api_keys.id
        AND api_keys.made_with = 'API key ' || parent.name || ' (' || parent.token_hint || ')'
), '');

ALTER TABLE users ADD COLUMN pending_email TEXT NOT NULL DEFAULT '';

-- The address that the provider last gave. Until now an account's address could not differ from it.
ALTER TABLE identities ADD COLUMN provider_email TEXT NOT NULL DEFAULT '';
UPDATE identities SET provider_email = (SELECT email FROM users WHERE users.id = identities.user_id);

-- When the member's address last changed. Their earlier records keep the old one.
ALTER TABLE members ADD COLUMN renamed BIGINT NOT NULL DEFAULT 0;
