-- +goose Up

-- What the check that opened the incident saw, as JSON.
ALTER TABLE incidents ADD COLUMN evidence text;
