-- +goose Up

CREATE TABLE stash (
    digest     TEXT PRIMARY KEY,
    sealed     BLOB,
    expires_at MICROS NOT NULL
);
