-- +goose Up

-- The PostgreSQL migration of the same number explains these changes.

UPDATE settings SET value = '16' WHERE name = 'oldest_reader';

CREATE TABLE deploys (
    id         INTEGER PRIMARY KEY AUTOINCREMENT,
    started_at MICROS NOT NULL,
    ran_at     MICROS,
    ends_at    MICROS NOT NULL,
    outcome    TEXT NOT NULL DEFAULT '',
    comment    TEXT NOT NULL,
    created_by TEXT NOT NULL
);

ALTER TABLE silences ADD COLUMN starts_at MICROS;
ALTER TABLE silences ADD COLUMN deploy INTEGER REFERENCES deploys;
ALTER TABLE silences ADD COLUMN leased BOOLEAN NOT NULL DEFAULT false;
ALTER TABLE silences ADD COLUMN check_until MICROS;
CREATE INDEX silences_by_deploy ON silences (deploy);
CREATE INDEX silences_by_service ON silences (service, ends_at);

CREATE TABLE corrections (
    id         INTEGER PRIMARY KEY AUTOINCREMENT,
    service    TEXT NOT NULL REFERENCES services,
    starts_at  MICROS NOT NULL,
    ends_at    MICROS NOT NULL,
    edges      TEXT NOT NULL,
    reason     TEXT NOT NULL,
    created_by TEXT NOT NULL,
    created_at MICROS NOT NULL
);
CREATE INDEX corrections_by_service ON corrections (service, starts_at);

CREATE TABLE audit (
    id      INTEGER PRIMARY KEY AUTOINCREMENT,
    made_at MICROS NOT NULL,
    way     TEXT NOT NULL,
    subject TEXT NOT NULL,
    token   TEXT NOT NULL,
    address TEXT NOT NULL,
    action  TEXT NOT NULL,
    kind    TEXT NOT NULL,
    name    TEXT NOT NULL,
    service TEXT NOT NULL,
    changes TEXT NOT NULL
);
CREATE INDEX audit_by_time ON audit (made_at);
CREATE INDEX audit_by_service ON audit (service, id);

CREATE INDEX outbox_by_time ON outbox (queued_at);
