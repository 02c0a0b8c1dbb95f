-- +goose Up

-- The PostgreSQL migration of the same number explains these changes.

ALTER TABLE outbox ADD COLUMN reminder   BOOLEAN NOT NULL DEFAULT false;
ALTER TABLE outbox ADD COLUMN withdrawn  BOOLEAN NOT NULL DEFAULT false;
ALTER TABLE outbox ADD COLUMN escalated  BOOLEAN NOT NULL DEFAULT false;
ALTER TABLE outbox ADD COLUMN refused_at INTEGER;
ALTER TABLE outbox ADD COLUMN reached    TEXT;
UPDATE outbox SET reminder = true WHERE event LIKE '%"type":"service.reminder"%';
CREATE INDEX outbox_reminders ON outbox (service) WHERE reminder AND NOT withdrawn AND state <> 'delivered';
DROP INDEX outbox_parked;
CREATE INDEX outbox_parked ON outbox (channel, id) WHERE state = 'parked';

CREATE TABLE outbox_standins (
    subject TEXT NOT NULL,
    channel TEXT NOT NULL,
    PRIMARY KEY (subject, channel)
) WITHOUT ROWID;

CREATE TABLE shadowed_channels (
    name       TEXT PRIMARY KEY,
    definition TEXT NOT NULL
);

CREATE TABLE notices (
    subject TEXT PRIMARY KEY,
    notice  TEXT NOT NULL
);
INSERT INTO counters (name, value) VALUES ('notices', 0);

CREATE TABLE config_faults (
    instance TEXT PRIMARY KEY,
    reason   TEXT NOT NULL,
    seen_at  INTEGER NOT NULL
);
