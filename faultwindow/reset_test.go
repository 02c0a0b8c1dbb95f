package faultwindow_test

import (
	"context"
	"fmt"
	"testing"

	fw "github.com/tocsin/tocsin/faultwindow"
)

func TestEveryScheduleStartsFromExactlyTheSameState(t *testing.T) {
	t.Parallel()
	const schema = `
		CREATE TABLE parent (id int GENERATED ALWAYS AS IDENTITY PRIMARY KEY, gone int, "Odd name" float8, twice int GENERATED ALWAYS AS (id * 2) STORED);
		ALTER TABLE parent DROP gone;
		CREATE TABLE child (id serial, parent int REFERENCES parent ON DELETE CASCADE) PARTITION BY LIST (id);
		CREATE TABLE child_all PARTITION OF child DEFAULT;
		CREATE TABLE audit (what text);
		CREATE FUNCTION audit() RETURNS trigger LANGUAGE plpgsql AS 'BEGIN INSERT INTO audit VALUES (TG_OP); RETURN NULL; END';
		CREATE TRIGGER audit AFTER INSERT OR DELETE ON parent FOR EACH ROW EXECUTE FUNCTION audit();
		CREATE SEQUENCE unused START 5;
		INSERT INTO parent ("Odd name") VALUES (0.1), (1e-300); INSERT INTO child (parent) VALUES (2), (1);
		CREATE MATERIALIZED VIEW summary AS SELECT count(*) FROM parent; CREATE UNIQUE INDEX ON summary (count);`
	const state = `SELECT ARRAY(SELECT p::text FROM parent p), ARRAY(SELECT c::text FROM child c), ARRAY(TABLE audit), (TABLE summary),
		ARRAY(SELECT last_value FROM pg_sequences ORDER BY sequencename), to_regclass('extra'), pg_get_functiondef('audit'::regproc)`
	const writes = "DELETE FROM parent WHERE id = 1; INSERT INTO parent DEFAULT VALUES; INSERT INTO child (parent) VALUES (2); SELECT nextval('unused');"
	for name, c := range map[string]struct {
		setup, change string
		rebuilds      bool
	}{
		"writes":          {"", writes, false},
		"temporary table": {"", "CREATE TEMP TABLE scratch (id serial PRIMARY KEY, note text DEFAULT '' CHECK (note <> 'x'))", false},
		"new table":       {"", "CREATE TABLE extra ()", true},
		"dropped table":   {"", "DROP TABLE child_all", true},
		"hidden DDL":      {"", `DO $$BEGIN EXECUTE 'ALTER FUNCTION audit() COST 5'; END$$`, true},
		"refreshed view":  {"", "DELETE FROM parent; REFRESH MATERIALIZED VIEW CONCURRENTLY summary", true},
		"eager trigger":   {"ALTER TABLE parent ENABLE ALWAYS TRIGGER audit", writes, true},
	} {
		t.Run(name, func(t *testing.T) {
			t.Parallel()
			setups, starts := 0, map[string]int{}
			result := fw.Explore(t, fw.Experiment{
				Setup: schema + c.setup, SetupFunc: func(context.Context, fw.Env) error { setups++; return nil },
				Actors: fw.Actors{"a": statements(state, c.change), "b": statements("SELECT now()")}, NoReduce: true,
				Check: func(_ context.Context, o *fw.Observer) error {
					starts[fmt.Sprint(o.History.By("a")[0].Rows)]++
					return nil
				},
			})
			if len(starts) != 1 || result.Schedules != 3 {
				t.Errorf("%d schedules started from %v", result.Schedules, starts)
			}
			mustEqual(t, "rebuilt", setups > 1, c.rebuilds)
		})
	}
}
