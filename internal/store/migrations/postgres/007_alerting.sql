-- +goose Up

-- An older binary would drop what the states now remember. One that is running goes
-- on until it is replaced, and still writes incidents.announced, which is unused here.
UPDATE settings SET value = '7' WHERE name = 'oldest_reader';

-- waiting marks the states that are reviewed without a result. The others let a list of
-- services do without the JSON: duration is the last check's, in nanoseconds, and
-- valid_until is when that check stops speaking for the service.
ALTER TABLE health_status
    ADD COLUMN waiting     boolean NOT NULL DEFAULT false,
    ADD COLUMN in_outage   boolean NOT NULL DEFAULT false,
    ADD COLUMN duration    bigint NOT NULL DEFAULT 0,
    ADD COLUMN valid_until timestamptz;
UPDATE health_status SET waiting = status = 'DOWN', in_outage = state::json -> 'outage' IS NOT NULL,
    duration = coalesce((state::json ->> 'duration')::bigint, 0);
CREATE INDEX health_status_waiting ON health_status (service) WHERE waiting;

-- unwatched is set if the incident ended because its service was no longer watched.
ALTER TABLE incidents ADD COLUMN unwatched boolean NOT NULL DEFAULT false;

ALTER TABLE locations ADD COLUMN heard_at timestamptz;

-- config_fault says why the instance does not run the config that it has on disk.
ALTER TABLE instances ADD COLUMN config_fault text;

-- The column service holds the event's subject: a service's name, or the key of a
-- notice, which begins with "@". type and sequence repeat the event's own.
--   withdrawn   a reminder that is no longer wanted; one that was being sent at that
--               moment keeps its place until the attempt ends
--   escalated   others have been given the event, if there are any to give it to
--   refused_at  when the present run of refusals that could be mended began
--   reached     the mail recipients that have the event already, as JSON
ALTER TABLE outbox
    ADD COLUMN type       text NOT NULL DEFAULT '',
    ADD COLUMN sequence   bigint NOT NULL DEFAULT 0,
    ADD COLUMN withdrawn  boolean NOT NULL DEFAULT false,
    ADD COLUMN escalated  boolean NOT NULL DEFAULT false,
    ADD COLUMN refused_at timestamptz,
    ADD COLUMN reached    text;
UPDATE outbox SET type = event::json ->> 'type', sequence = (event::json ->> 'sequence')::bigint;
CREATE INDEX outbox_reminders ON outbox (service) WHERE type = 'service.reminder' AND state IN ('pending', 'parked');

-- Until now only the event said that a service was removed.
UPDATE incidents SET unwatched = true WHERE id IN (
    SELECT (event::json ->> 'incident')::bigint FROM outbox WHERE type = 'service.up' AND event::json ->> 'reason' <> '');

-- A channel from the pages whose name the config file has taken. It comes back when
-- the file drops that name.
CREATE TABLE shadowed_channels (
    name       text COLLATE "C" PRIMARY KEY,
    definition text NOT NULL
);

-- The problems of tocsin's own that stand now. Whoever changes them first locks the
-- counter 'notices', which numbers their events.
CREATE TABLE notices (
    subject text COLLATE "C" PRIMARY KEY,
    notice  text NOT NULL
);
INSERT INTO counters (name, value) VALUES ('notices', 0);

-- History has no primary key, and a table that is published for logical replication
-- refuses DELETE unless it has a replica identity.
-- +goose StatementBegin
DO $$
DECLARE
    part regclass;
BEGIN
    FOR part IN SELECT relid FROM pg_partition_tree('health_check_history') LOOP
        EXECUTE format('ALTER TABLE %s REPLICA IDENTITY FULL', part);
    END LOOP;
END $$;
-- +goose StatementEnd
