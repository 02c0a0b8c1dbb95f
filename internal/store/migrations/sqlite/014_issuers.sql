-- +goose Up

-- The PostgreSQL migration of the same number explains these changes.

ALTER TABLE tokens ADD COLUMN issued_by TEXT NOT NULL DEFAULT '';
ALTER TABLE tokens ADD COLUMN parent TEXT NOT NULL DEFAULT '';
ALTER TABLE tokens ADD COLUMN digest TEXT NOT NULL DEFAULT '';
CREATE INDEX tokens_by_parent ON tokens (parent);
ALTER TABLE tickets ADD COLUMN issued_by TEXT NOT NULL DEFAULT '';
ALTER TABLE tickets ADD COLUMN parent TEXT NOT NULL DEFAULT '';
ALTER TABLE agent_tokens ADD COLUMN parent TEXT NOT NULL DEFAULT '';

ALTER TABLE accounts ADD COLUMN folded TEXT NOT NULL DEFAULT '';
ALTER TABLE accounts ADD COLUMN claims TEXT NOT NULL DEFAULT '';
ALTER TABLE accounts ADD COLUMN invited_by TEXT NOT NULL DEFAULT '';
CREATE INDEX accounts_by_folded ON accounts (folded);

CREATE TABLE blocked (
    subject     TEXT PRIMARY KEY,
    name        TEXT NOT NULL,
    provider_id TEXT NOT NULL,
    blocked_at  MICROS NOT NULL
) WITHOUT ROWID;
CREATE INDEX blocked_by_provider_id ON blocked (provider_id);

INSERT INTO settings (name, value) VALUES ('subjects_to_fold', '');

UPDATE settings SET value = '14' WHERE name = 'oldest_reader';
