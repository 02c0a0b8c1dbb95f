-- +goose Up

-- An older binary would take a responder for a viewer, and would keep no audit of some changes.
UPDATE settings SET value = '17' WHERE name = 'oldest_reader';

CREATE TABLE access_rules (
    name       TEXT NOT NULL PRIMARY KEY,
    definition TEXT NOT NULL,
    source     TEXT NOT NULL,
    restricted BOOLEAN NOT NULL,
    archived   BOOLEAN NOT NULL DEFAULT false,
    version    INTEGER NOT NULL,
    revision   INTEGER NOT NULL,
    creator    TEXT NOT NULL DEFAULT ''
);
CREATE TABLE status_pages (
    name       TEXT NOT NULL PRIMARY KEY,
    definition TEXT NOT NULL,
    source     TEXT NOT NULL,
    restricted BOOLEAN NOT NULL,
    archived   BOOLEAN NOT NULL DEFAULT false,
    version    INTEGER NOT NULL,
    revision   INTEGER NOT NULL,
    creator    TEXT NOT NULL DEFAULT ''
);

-- The checks that are stored under a former name belong to service.
CREATE TABLE renames (
    former  TEXT NOT NULL PRIMARY KEY,
    service TEXT NOT NULL
);
