-- +goose Up

-- The PostgreSQL migration of the same number explains these changes.

UPDATE settings SET value = '7' WHERE name = 'oldest_reader';

ALTER TABLE health_status ADD COLUMN waiting     BOOLEAN NOT NULL DEFAULT false;
ALTER TABLE health_status ADD COLUMN in_outage   BOOLEAN NOT NULL DEFAULT false;
ALTER TABLE health_status ADD COLUMN duration    INTEGER NOT NULL DEFAULT 0;
ALTER TABLE health_status ADD COLUMN valid_until INTEGER;
UPDATE health_status SET waiting = status = 'DOWN', in_outage = state -> 'outage' IS NOT NULL,
    duration = coalesce(state ->> 'duration', 0);
CREATE INDEX health_status_waiting ON health_status (service) WHERE waiting;

ALTER TABLE incidents ADD COLUMN unwatched BOOLEAN NOT NULL DEFAULT false;
ALTER TABLE locations ADD COLUMN heard_at INTEGER;
ALTER TABLE instances ADD COLUMN config_fault TEXT;

ALTER TABLE outbox ADD COLUMN type       TEXT NOT NULL DEFAULT '';
ALTER TABLE outbox ADD COLUMN sequence   INTEGER NOT NULL DEFAULT 0;
ALTER TABLE outbox ADD COLUMN withdrawn  BOOLEAN NOT NULL DEFAULT false;
ALTER TABLE outbox ADD COLUMN escalated  BOOLEAN NOT NULL DEFAULT false;
ALTER TABLE outbox ADD COLUMN refused_at INTEGER;
ALTER TABLE outbox ADD COLUMN reached    TEXT;
UPDATE outbox SET type = event ->> 'type', sequence = event ->> 'sequence';
CREATE INDEX outbox_reminders ON outbox (service) WHERE type = 'service.reminder' AND state IN ('pending', 'parked');

UPDATE incidents SET unwatched = true WHERE id IN (
    SELECT event ->> 'incident' FROM outbox WHERE type = 'service.up' AND event ->> 'reason' <> '');

CREATE TABLE shadowed_channels (
    name       TEXT PRIMARY KEY,
    definition TEXT NOT NULL
);

CREATE TABLE notices (
    subject TEXT PRIMARY KEY,
    notice  TEXT NOT NULL
);
INSERT INTO counters (name, value) VALUES ('notices', 0);
