-- +goose Up

CREATE TABLE agent_tokens (
    id        TEXT PRIMARY KEY,
    digest    TEXT NOT NULL UNIQUE,
    location  TEXT NOT NULL,
    label     TEXT NOT NULL,
    issued_by TEXT NOT NULL,
    issued_at MICROS NOT NULL
) WITHOUT ROWID;

ALTER TABLE locations ADD COLUMN agent_release TEXT NOT NULL DEFAULT '';
