-- +goose Up

-- The PostgreSQL migration of the same number explains these changes.

CREATE TABLE past_services (
    name       TEXT NOT NULL,
    revision   INTEGER NOT NULL,
    ended_at   INTEGER NOT NULL,
    definition TEXT,
    PRIMARY KEY (name, revision)
);
CREATE TABLE past_windows (
    name       TEXT NOT NULL,
    revision   INTEGER NOT NULL,
    ended_at   INTEGER NOT NULL,
    definition TEXT,
    PRIMARY KEY (name, revision)
);
CREATE INDEX past_windows_by_end ON past_windows (ended_at);

INSERT INTO past_windows (name, revision, ended_at)
SELECT name, 0, CAST(unixepoch('subsec') * 1000000 AS INTEGER) FROM maintenance_windows;

CREATE TABLE recounts (
    service  TEXT NOT NULL,
    revision INTEGER NOT NULL,
    since    INTEGER NOT NULL,
    replay   BOOLEAN NOT NULL,
    PRIMARY KEY (service, revision)
);

ALTER TABLE incidents ADD COLUMN down        INTEGER;
ALTER TABLE incidents ADD COLUMN maintenance INTEGER;
ALTER TABLE incidents ADD COLUMN unknown     INTEGER;
ALTER TABLE incidents ADD COLUMN revised_at  INTEGER;
ALTER TABLE incidents ADD COLUMN replayed    BOOLEAN NOT NULL DEFAULT false;
DROP INDEX incidents_by_service;
CREATE INDEX incidents_by_service ON incidents (service, started_at, id);
CREATE INDEX incidents_by_end ON incidents (ended_at);
CREATE INDEX incidents_unmeasured ON incidents (ended_at) WHERE down IS NULL;
