package faultwindow_test

import (
	"context"
	"errors"
	"fmt"
	"strings"
	"testing"

	"github.com/jackc/pgx/v5"

	fw "github.com/tocsin/tocsin/faultwindow"
)

func unchecked(e fw.Experiment) fw.Experiment {
	e.Check = nil
	return e
}

func TestDefaultCheckComparesDataWithSerialOrders(t *testing.T) {
	t.Parallel()
	mustContain(t, fw.Explore(t, expecting(fw.Violated, unchecked(pair(losing)))).Reason, "stock (n, version): expected (12, 1), was (11, 1)")

	e := unchecked(pair(locking))
	e.Actors["b"] = statements("UPDATE stock SET n = n * 2") // 22 or 21
	fw.Explore(t, e)
}

func TestDefaultCheckComparesOutputUnlessItIsIgnored(t *testing.T) {
	t.Parallel()
	e := unchecked(pair(adding))
	e.Actors["b"] = func(ctx context.Context, env fw.Env) error {
		return connected(func(ctx context.Context, conn *pgx.Conn) error {
			for range 2 {
				var n int
				if err := conn.QueryRow(ctx, "SELECT n FROM stock").Scan(&n); err != nil {
					return err
				}
				fmt.Fprint(env.Output, n, " ")
			}
			return nil
		})(ctx, env)
	}
	mustContain(t, fw.Explore(t, expecting(fw.Violated, e)).Reason, "actor b", "10 11")
	e.Ignore = []string{"output"}
	fw.Explore(t, e)
	e.Ignore = []string{"stock.typo"}
	mustContain(t, fw.Explore(t, expecting(fw.Broken, e)).Reason, "stock.typo", "no table has such a column")
}

func TestDefaultCheckLeavesOutWhatDiffersFromRunToRun(t *testing.T) {
	t.Parallel()
	insert := statements("INSERT INTO log DEFAULT VALUES")
	result := fw.Explore(t, fw.Experiment{
		Setup:  "CREATE TABLE log (id serial, key uuid DEFAULT gen_random_uuid(), at timestamptz DEFAULT now())",
		Actors: fw.Actors{"a": insert, "b": insert},
	})
	mustContain(t, result.String(), "same order: log.at, log.key\n")
}

func TestDefaultCheckComparesGeneratedIDsUpToRenaming(t *testing.T) {
	t.Parallel()
	for _, id := range []string{"int GENERATED ALWAYS AS IDENTITY", "uuid DEFAULT gen_random_uuid()"} {
		order := func(who, which string) fw.Actor {
			return statements("INSERT INTO orders (who) VALUES ('"+who+"')", "INSERT INTO lines SELECT '"+who+"', id FROM orders "+which+" LIMIT 1")
		}
		e := fw.Experiment{
			Setup: "CREATE TABLE orders (who text, at timestamptz DEFAULT now(), id " + id + " PRIMARY KEY);" +
				"CREATE TABLE lines (who text, of " + strings.Fields(id)[0] + " REFERENCES orders, n serial)",
			Actors: fw.Actors{"a": order("a", "WHERE who = 'a'"), "b": order("b", "WHERE who = 'b'")},
		}
		mustEqual(t, "schedules", fw.Explore(t, e).Schedules, 6)
		// The latest order may be the other's.
		e.Actors = fw.Actors{"a": order("a", "ORDER BY at DESC"), "b": order("b", "ORDER BY at DESC")}
		fw.Explore(t, expecting(fw.Violated, e))
	}
}

func TestDefaultCheckMasksOnlyThePartOfAValueThatChanges(t *testing.T) {
	t.Parallel()
	for _, c := range []struct{ kind, empty, add string }{
		{"jsonb", "{}", "%s || jsonb_build_object('%s', 1, 'at', now())"},
		{"text[]", "{}", "%s || ARRAY['%s', gen_random_uuid()::text]"},
		{"text", "", "%s || ' %s at ' || extract(epoch FROM now())"},
	} {
		add := func(name, lock string) fw.Actor {
			return statements("BEGIN", "SELECT set_config('my.doc', doc::text, true) FROM cart "+lock,
				"UPDATE cart SET doc = "+fmt.Sprintf(c.add, "current_setting('my.doc')::"+c.kind, name), "COMMIT")
		}
		e := fw.Experiment{Setup: "CREATE TABLE cart (doc " + c.kind + "); INSERT INTO cart VALUES ('" + c.empty + "')"}
		e.Actors = fw.Actors{"a": add("apple", "FOR UPDATE"), "b": add("pear", "FOR UPDATE")}
		fw.Explore(t, e)
		e.Actors = fw.Actors{"a": add("apple", ""), "b": add("pear", "")}
		mustContain(t, fw.Explore(t, expecting(fw.Violated, e)).Reason, "cart (doc)", "pear")
	}
}

func TestDefaultCheckExcusesOnlyARefusalThatARetryWouldMend(t *testing.T) {
	t.Parallel()
	serializable := []string{"BEGIN ISOLATION LEVEL SERIALIZABLE", "TABLE stock", "UPDATE stock SET n = n + 1", "COMMIT"}
	fw.Explore(t, unchecked(pair(statements(serializable...))))

	halfDone := unchecked(pair(statements(append([]string{"INSERT INTO log DEFAULT VALUES"}, serializable...)...)))
	halfDone.Setup += "; CREATE TABLE log (n int)"
	fw.Explore(t, expecting(fw.Violated, halfDone))

	signUp := statements("SELECT set_config('my.taken', count(*)::text, false) FROM users", "INSERT INTO users SELECT 1 WHERE current_setting('my.taken') = '0'")
	e := fw.Experiment{Setup: "CREATE TABLE users (id int PRIMARY KEY)", Actors: fw.Actors{"a": signUp, "b": signUp}, Expect: fw.Violated}
	mustContain(t, fw.Explore(t, e).Reason, "23505")
	e.MayFail = []string{"a", "b"}
	fw.Explore(t, e)
}

func TestDefaultCheckLetsAFaultedActorHaveAllOrNoneOfItsEffect(t *testing.T) {
	t.Parallel()
	e := unchecked(pair(adding))
	e.Faults = []fw.Fault{fw.BeforeCommit, fw.AfterCommit}
	fw.Explore(t, e)
	e.Actors["b"] = statements("UPDATE stock SET n = n + 1", "UPDATE stock SET version = 2")
	fw.Explore(t, expecting(fw.Violated, e))
}

func TestEqualTakesValuesRowsColumnsAndTables(t *testing.T) {
	t.Parallel()
	fw.Explore(t, alone("", statements("SELECT now()"), func(ctx context.Context, o *fw.Observer) error {
		for _, c := range []struct {
			query string
			want  any
			says  string
		}{
			{"SELECT 12.50", 12.5, ""},
			{"SELECT 1000000000000000000000", 1e21, ""},
			{"SELECT true, NULL, 'x'", []any{true, nil, "x"}, ""},
			{"VALUES (1), (2)", []int{1, 2}, ""},
			{"VALUES (1, 'a'), (2, 'b')", [][]any{{1, "a"}, {2, "b"}}, ""},
			{"SELECT 1 WHERE false", []int{}, ""},
			{"SELECT '007'", "7", "expected 7, was 007"},
			{"SELECT false", true, "expected true, was false"},
			{"SELECT 1 WHERE false", 1, "expected 1, was no rows"},
			{"VALUES (1), (1)", 1, "expected 1, was (1) (1)"},
		} {
			if err := fw.Equal(c.query, c.want)(ctx, o); c.says == "" && err != nil {
				t.Error(err)
			} else {
				mustContain(t, fmt.Sprint(err), c.says)
			}
		}
		mustEqual(t, "Int", o.Int("SELECT $1::int + 1", 2), 3)
		return nil
	}))
}

func TestMaskHidesNeitherTheTextAroundATokenNorWhoHasIt(t *testing.T) {
	t.Parallel()
	numbering := connected(func(ctx context.Context, conn *pgx.Conn) error {
		var n string
		err := conn.QueryRow(ctx, "SELECT (count(*) + 1)::text FROM invoices").Scan(&n)
		return errors.Join(err, execAll(ctx, conn, "INSERT INTO invoices VALUES ('invoices/"+n+"-' || gen_random_uuid() || '.pdf')"))
	})
	fw.Explore(t, fw.Experiment{Setup: "CREATE TABLE invoices (path text)", Actors: fw.Actors{"a": numbering, "b": numbering}, Expect: fw.Violated})

	getOrCreate := func(value string) fw.Experiment {
		actor := func(ctx context.Context, env fw.Env) error {
			return connected(func(ctx context.Context, conn *pgx.Conn) error {
				var token string
				err := conn.QueryRow(ctx, "SELECT coalesce(token::text, '') FROM account").Scan(&token)
				if token == "" && err == nil {
					err = conn.QueryRow(ctx, "UPDATE account SET token = "+value+" RETURNING token::text").Scan(&token)
				}
				fmt.Fprint(env.Output, token)
				return err
			})(ctx, env)
		}
		return fw.Experiment{Setup: "CREATE TABLE account AS SELECT null::uuid token", Actors: fw.Actors{"a": actor, "b": actor}}
	}
	mustContain(t, fw.Explore(t, expecting(fw.Violated, getOrCreate("gen_random_uuid()"))).Reason, "the same generated value")
	fw.Explore(t, getOrCreate("coalesce(token, gen_random_uuid())"))
}
