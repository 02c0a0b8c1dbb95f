-- +goose Up

-- What a service or a window was until an edit, so that no edit changes a figure of the
-- time before it. A service's definition holds only what bears on figures. A window's
-- is NULL for the time before it existed.
CREATE TABLE past_services (
    name       text COLLATE "C" NOT NULL,
    revision   bigint NOT NULL,
    ended_at   timestamptz NOT NULL,
    definition text,
    PRIMARY KEY (name, revision)
);
CREATE TABLE past_windows (LIKE past_services, PRIMARY KEY (name, revision));
CREATE INDEX past_windows_by_end ON past_windows (ended_at);

-- Nobody knows since when these have been. Earlier checks carry a mark of their own.
INSERT INTO past_windows (name, revision, ended_at) SELECT name, 0, now() FROM maintenance_windows;

-- A service whose checks must be summed up again from a time on, because of the edit at
-- a revision. With replay, its imported checks are also searched for incidents again.
CREATE TABLE recounts (
    service  text COLLATE "C" NOT NULL,
    revision bigint NOT NULL,
    since    timestamptz NOT NULL,
    replay   boolean NOT NULL,
    PRIMARY KEY (service, revision)
);

-- down, maintenance and unknown say how an incident's time was spent, in microseconds.
-- They are stored once its hours are rolled up, so that they outlive its checks.
-- revised_at is when a public note was last deleted.
-- replayed marks one that was found in imported checks.
ALTER TABLE incidents
    ADD COLUMN down        bigint,
    ADD COLUMN maintenance bigint,
    ADD COLUMN unknown     bigint,
    ADD COLUMN revised_at  timestamptz,
    ADD COLUMN replayed    boolean NOT NULL DEFAULT false;
DROP INDEX incidents_by_service;
CREATE INDEX incidents_by_service ON incidents (service, started_at, id);
CREATE INDEX incidents_by_end ON incidents (ended_at);
CREATE INDEX incidents_unmeasured ON incidents (ended_at) WHERE down IS NULL;
