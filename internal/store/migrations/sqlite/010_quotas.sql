-- +goose Up

-- The PostgreSQL migration of the same number explains these changes.

ALTER TABLE services            ADD COLUMN creator TEXT NOT NULL DEFAULT '';
ALTER TABLE channels            ADD COLUMN creator TEXT NOT NULL DEFAULT '';
ALTER TABLE maintenance_windows ADD COLUMN creator TEXT NOT NULL DEFAULT '';
CREATE INDEX services_by_creator ON services (creator);

UPDATE services SET creator = coalesce((SELECT min(subject) FROM members WHERE service = services.name AND role = 'owner'), '')
WHERE source = 'api' AND restricted;

ALTER TABLE instances ADD COLUMN variables TEXT;
CREATE TABLE variable_values (
    digest   TEXT PRIMARY KEY,
    revision INTEGER NOT NULL
);
