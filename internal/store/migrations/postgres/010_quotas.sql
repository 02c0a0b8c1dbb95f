-- +goose Up

-- creator is the member whose quota a definition counts against.
ALTER TABLE services            ADD COLUMN creator text NOT NULL DEFAULT '';
ALTER TABLE channels            ADD COLUMN creator text NOT NULL DEFAULT '';
ALTER TABLE maintenance_windows ADD COLUMN creator text NOT NULL DEFAULT '';
CREATE INDEX services_by_creator ON services (creator);

-- Who made the existing ones is not known. One whose address a member chose goes to an owner.
UPDATE services SET creator = coalesce((SELECT min(subject) FROM members WHERE service = services.name AND role = 'owner'), '')
WHERE source = 'api' AND restricted;

-- variables has, as JSON, a digest of each variable that an instance's definitions use.
-- variable_values has the revision at which each digest was first seen.
ALTER TABLE instances ADD COLUMN variables text;
CREATE TABLE variable_values (
    digest   text PRIMARY KEY,
    revision bigint NOT NULL
);
