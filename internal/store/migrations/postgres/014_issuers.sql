-- +goose Up

-- issued_by is the subject that made a token or an invitation, and parent the token that
-- it used for that. Both are empty for what was made on the command line.
-- digest is the hash of a token's text.
ALTER TABLE tokens ADD COLUMN issued_by text NOT NULL DEFAULT '';
ALTER TABLE tokens ADD COLUMN parent text NOT NULL DEFAULT '';
ALTER TABLE tokens ADD COLUMN digest text NOT NULL DEFAULT '';
CREATE INDEX tokens_by_parent ON tokens (parent);
ALTER TABLE tickets ADD COLUMN issued_by text NOT NULL DEFAULT '';
ALTER TABLE tickets ADD COLUMN parent text NOT NULL DEFAULT '';
ALTER TABLE agent_tokens ADD COLUMN parent text NOT NULL DEFAULT '';

-- folded is the subject in lower case. claims is JSON with the admin claim of the last
-- single sign-on. invited_by made the last invitation that was accepted.
ALTER TABLE accounts ADD COLUMN folded text NOT NULL DEFAULT '';
ALTER TABLE accounts ADD COLUMN claims text NOT NULL DEFAULT '';
ALTER TABLE accounts ADD COLUMN invited_by text NOT NULL DEFAULT '';
CREATE INDEX accounts_by_folded ON accounts (folded);

-- People who came by single sign-on, and were removed.
CREATE TABLE blocked (
    subject     text PRIMARY KEY,
    name        text NOT NULL,
    provider_id text NOT NULL,
    blocked_at  timestamptz NOT NULL
);
CREATE INDEX blocked_by_provider_id ON blocked (provider_id);

-- The two databases disagree on lower(), so foldSubjects does that part when it finds this row.
INSERT INTO settings (name, value) VALUES ('subjects_to_fold', '');

-- An older tocsin would let the blocked back in.
UPDATE settings SET value = '14' WHERE name = 'oldest_reader';
