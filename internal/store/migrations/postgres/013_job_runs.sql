-- +goose Up

-- runs is JSON with the runs that have started and not finished. excuse says how far the
-- job is with the one turn that it gets after maintenance.
ALTER TABLE heartbeat_timers ADD COLUMN runs text, ADD COLUMN excuse text NOT NULL DEFAULT '';
UPDATE heartbeat_timers SET runs = json_build_array(json_build_object('startedAt', (extract(epoch FROM started_at) * 1000000)::bigint))::text
WHERE started_at IS NOT NULL;
ALTER TABLE heartbeat_timers DROP COLUMN started_at;

-- The bodies of a job's latest pings. timer_version and n put them in order.
CREATE TABLE job_output (
    service       text COLLATE "C" NOT NULL REFERENCES services,
    timer_version bigint NOT NULL,
    n             bigint NOT NULL,
    received_at   timestamptz NOT NULL,
    signal        text NOT NULL,
    run           text NOT NULL,
    body          text NOT NULL,
    PRIMARY KEY (service, timer_version, n)
);

UPDATE settings SET value = '13' WHERE name = 'oldest_reader';
