-- +goose Up

-- What lets an agent in over HTTPS. digest is the hash of the token's text, which is not
-- kept. issued_by is empty for a token that was made on the command line.
CREATE TABLE agent_tokens (
    id        text PRIMARY KEY,
    digest    text NOT NULL UNIQUE,
    location  text COLLATE "C" NOT NULL,
    label     text NOT NULL,
    issued_by text NOT NULL,
    issued_at timestamptz NOT NULL
);

-- The version of the program of the agent that last held the location.
ALTER TABLE locations ADD COLUMN agent_release text NOT NULL DEFAULT '';
