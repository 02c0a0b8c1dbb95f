-- +goose Up

-- The PostgreSQL migration of the same number explains these changes.
UPDATE settings SET value = '18' WHERE name = 'oldest_reader';

CREATE TABLE written_incidents (
    id          INTEGER PRIMARY KEY AUTOINCREMENT,
    heading     TEXT NOT NULL,
    started_at  MICROS NOT NULL,
    resolved_at MICROS,
    updated_at  MICROS NOT NULL,
    origin      TEXT UNIQUE,
    updates     TEXT NOT NULL
);
CREATE INDEX written_by_end ON written_incidents (resolved_at);

CREATE TABLE bulletins (
    id          INTEGER PRIMARY KEY AUTOINCREMENT,
    page        TEXT NOT NULL,
    news        TEXT NOT NULL,
    subject     TEXT NOT NULL,
    body        TEXT NOT NULL,
    automatic   BOOLEAN NOT NULL,
    happened_at MICROS NOT NULL,
    posted_at   MICROS NOT NULL,
    UNIQUE (page, news)
);
CREATE INDEX bulletins_by_page ON bulletins (page, id);

CREATE TABLE subscribers (
    id           INTEGER PRIMARY KEY AUTOINCREMENT,
    page         TEXT NOT NULL,
    address      TEXT NOT NULL,
    mailbox      TEXT NOT NULL,
    asked_at     MICROS NOT NULL,
    confirmed_at MICROS,
    heard        INTEGER,
    due_at       MICROS NOT NULL,
    failures     INTEGER NOT NULL DEFAULT 0,
    UNIQUE (page, address)
);
CREATE INDEX subscribers_by_news ON subscribers (page, heard, id);
CREATE INDEX subscribers_by_age ON subscribers (page, confirmed_at);

CREATE TABLE mailboxes_asked (
    mailbox  TEXT NOT NULL PRIMARY KEY,
    asked_at MICROS NOT NULL
);
CREATE INDEX mailboxes_by_time ON mailboxes_asked (asked_at);

INSERT INTO counters (name, value) VALUES ('bulletins', 0);
