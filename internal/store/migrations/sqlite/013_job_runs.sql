-- +goose Up

ALTER TABLE heartbeat_timers ADD COLUMN runs TEXT;
ALTER TABLE heartbeat_timers ADD COLUMN excuse TEXT NOT NULL DEFAULT '';
UPDATE heartbeat_timers SET runs = json_array(json_object('startedAt', started_at)) WHERE started_at IS NOT NULL;
ALTER TABLE heartbeat_timers DROP COLUMN started_at;

CREATE TABLE job_output (
    service       TEXT NOT NULL REFERENCES services,
    timer_version INTEGER NOT NULL,
    n             INTEGER NOT NULL,
    received_at   MICROS NOT NULL,
    signal        TEXT NOT NULL,
    run           TEXT NOT NULL,
    body          TEXT NOT NULL,
    PRIMARY KEY (service, timer_version, n)
);

UPDATE settings SET value = '13' WHERE name = 'oldest_reader';
