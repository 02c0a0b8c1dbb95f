-- +goose Up

-- The PostgreSQL migration of the same number explains these changes.

UPDATE settings SET value = '15' WHERE name = 'oldest_reader';

CREATE TABLE routes (
    name       TEXT NOT NULL PRIMARY KEY,
    definition TEXT NOT NULL,
    source     TEXT NOT NULL,
    restricted BOOLEAN NOT NULL,
    archived   BOOLEAN NOT NULL DEFAULT false,
    version    INTEGER NOT NULL,
    revision   INTEGER NOT NULL,
    creator    TEXT NOT NULL DEFAULT ''
);
CREATE TABLE rotations (
    name       TEXT NOT NULL PRIMARY KEY,
    definition TEXT NOT NULL,
    source     TEXT NOT NULL,
    restricted BOOLEAN NOT NULL,
    archived   BOOLEAN NOT NULL DEFAULT false,
    version    INTEGER NOT NULL,
    revision   INTEGER NOT NULL,
    creator    TEXT NOT NULL DEFAULT ''
);
CREATE TABLE overrides (
    name       TEXT NOT NULL PRIMARY KEY,
    definition TEXT NOT NULL,
    source     TEXT NOT NULL,
    restricted BOOLEAN NOT NULL,
    archived   BOOLEAN NOT NULL DEFAULT false,
    version    INTEGER NOT NULL,
    revision   INTEGER NOT NULL,
    creator    TEXT NOT NULL DEFAULT ''
);

INSERT INTO settings (name, value) VALUES ('link_key', hex(randomblob(32)));

ALTER TABLE health_status ADD COLUMN review_at MICROS;

UPDATE health_status SET state = json_set(state, '$.outage.acknowledgedAt', acknowledged_at)
FROM incidents WHERE incidents.service = health_status.service AND ended_at IS NULL AND acknowledged_at IS NOT NULL AND in_outage;

ALTER TABLE incidents ADD COLUMN by_link BOOLEAN NOT NULL DEFAULT false;

CREATE TABLE incident_log (
    id       INTEGER PRIMARY KEY AUTOINCREMENT,
    incident INTEGER NOT NULL REFERENCES incidents ON DELETE CASCADE,
    made_at  MICROS NOT NULL,
    entry    TEXT NOT NULL
);
CREATE INDEX incident_log_by_incident ON incident_log (incident, id);

CREATE TABLE shared_alerts (
    channel  TEXT NOT NULL,
    service  TEXT NOT NULL,
    alert    TEXT NOT NULL,
    name     TEXT NOT NULL,
    ended_by INTEGER NOT NULL,
    PRIMARY KEY (channel, service)
);
INSERT INTO counters (name, value) VALUES ('shared_alerts', 0);

ALTER TABLE heartbeat_timers ADD COLUMN firing TEXT;
