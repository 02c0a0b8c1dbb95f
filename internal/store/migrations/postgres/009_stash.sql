-- +goose Up

-- What a form's request leaves for the next one, sealed with a key that only the
-- browser has. sealed is NULL while the request that reserved the row is running.
CREATE TABLE stash (
    digest     text PRIMARY KEY,
    sealed     bytea,
    expires_at timestamptz NOT NULL
);
