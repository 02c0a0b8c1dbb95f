-- +goose Up

-- An older binary would take a responder for a viewer, and would keep no audit of some changes.
UPDATE settings SET value = '17' WHERE name = 'oldest_reader';

CREATE TABLE access_rules (LIKE services INCLUDING DEFAULTS, PRIMARY KEY (name));
CREATE TABLE status_pages (LIKE services INCLUDING DEFAULTS, PRIMARY KEY (name));

-- The checks that are stored under a former name belong to service.
CREATE TABLE renames (
    former  text COLLATE "C" PRIMARY KEY,
    service text COLLATE "C" NOT NULL
);
