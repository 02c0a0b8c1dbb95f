-- +goose Up

-- The column service now holds the event's subject: a service's name, or the key
-- of a notice, which begins with "@".
--   reminder    the event is a service.reminder
--   withdrawn   a reminder that is no longer wanted; one that was being sent at
--               that moment is discarded unless that attempt delivers it
--   escalated   the channel's fallback has been given the event
--   refused_at  when the present run of refusals that could be mended began
--   reached     the mail recipients that have the event already, as JSON
ALTER TABLE outbox
    ADD COLUMN reminder   boolean NOT NULL DEFAULT false,
    ADD COLUMN withdrawn  boolean NOT NULL DEFAULT false,
    ADD COLUMN escalated  boolean NOT NULL DEFAULT false,
    ADD COLUMN refused_at timestamptz,
    ADD COLUMN reached    text;
UPDATE outbox SET reminder = true WHERE event LIKE '%"type":"service.reminder"%';
CREATE INDEX outbox_reminders ON outbox (service) WHERE reminder AND NOT withdrawn AND state <> 'delivered';
DROP INDEX outbox_parked;
CREATE INDEX outbox_parked ON outbox (channel, id) WHERE state = 'parked';

-- A channel that was given bad news in another's place also gets its end.
CREATE TABLE outbox_standins (
    subject text COLLATE "C" NOT NULL,
    channel text COLLATE "C" NOT NULL,
    PRIMARY KEY (subject, channel)
);

-- A channel from the pages whose name the config file has taken. It comes back
-- when the file drops that name.
CREATE TABLE shadowed_channels (
    name       text COLLATE "C" PRIMARY KEY,
    definition text NOT NULL
);

-- The problems of tocsin's own that stand now. Whoever changes them first locks
-- the counter "notices", which also numbers their events.
CREATE TABLE notices (
    subject text COLLATE "C" PRIMARY KEY,
    notice  text NOT NULL
);
INSERT INTO counters (name, value) VALUES ('notices', 0);

-- An instance whose config file is not the one that runs says so here, again and again.
CREATE TABLE config_faults (
    instance text COLLATE "C" PRIMARY KEY,
    reason   text NOT NULL,
    seen_at  timestamptz NOT NULL
);
