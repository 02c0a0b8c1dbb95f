package engine

import (
	"context"
	"errors"
	"fmt"
	"io"
	"math/rand/v2"
	"net/http"
	"slices"
	"strings"
	"time"

	"github.com/jackc/pgx/v5"
	"github.com/jackc/pgx/v5/pgconn"
	amqp "github.com/rabbitmq/amqp091-go"

	"github.com/tocsin/tocsin/faultwindow/history"
	"github.com/tocsin/tocsin/internal/faultwindow/backend"
	"github.com/tocsin/tocsin/internal/faultwindow/backend/postgres"
	"github.com/tocsin/tocsin/internal/faultwindow/backend/rabbitmq"
	"github.com/tocsin/tocsin/internal/faultwindow/backend/service"
	"github.com/tocsin/tocsin/internal/faultwindow/engine/experiment"
)

// schema has many ways for a statement to touch more than its text says.
const schema = `
	CREATE TABLE t (id int PRIMARY KEY, n int); INSERT INTO t VALUES (1, 10), (2, 200);
	CREATE TABLE u (id int PRIMARY KEY, n int); INSERT INTO u VALUES (1, 3);
	CREATE TABLE child (id int REFERENCES u ON DELETE CASCADE);
	CREATE TABLE own_a (n int); CREATE TABLE own_b (n int); CREATE TABLE own_c (n int);
	CREATE TABLE stamps_a (at timestamptz DEFAULT now()); CREATE TABLE stamps_b (LIKE stamps_a INCLUDING ALL); CREATE TABLE stamps_c (LIKE stamps_a INCLUDING ALL);
	CREATE TABLE times_a (at timestamptz); CREATE TABLE times_b (at timestamptz);
	CREATE SEQUENCE numbers;
	CREATE TABLE parts (id int, n int) PARTITION BY LIST (id); CREATE TABLE part PARTITION OF parts DEFAULT;
	CREATE VIEW total AS SELECT sum(n) FROM t;
	CREATE VIEW free AS SELECT n FROM t FOR UPDATE SKIP LOCKED;
	CREATE TABLE orders (n int);
	CREATE FUNCTION announce() RETURNS trigger LANGUAGE plpgsql AS $$ BEGIN UPDATE u SET n = n * 2; RETURN NULL; END $$;
	CREATE CONSTRAINT TRIGGER announce AFTER INSERT ON orders INITIALLY DEFERRED FOR EACH ROW EXECUTE FUNCTION announce();
	CREATE FUNCTION is_odd() RETURNS int LANGUAGE plpgsql AS $$ DECLARE x int;
		BEGIN SELECT n INTO STRICT x FROM t WHERE n % 2 = 1 LIMIT 1; RETURN 1; EXCEPTION WHEN no_data_found THEN RETURN 0; END $$;
	CREATE FUNCTION try_insert(k int) RETURNS int LANGUAGE plpgsql AS $$
		BEGIN INSERT INTO u VALUES (k, 7); RETURN 1; EXCEPTION WHEN unique_violation THEN RETURN 0; END $$;
	CREATE FUNCTION take_turn() RETURNS int LANGUAGE sql AS $$ SELECT pg_try_advisory_xact_lock(1)::int $$;
	CREATE TABLE turns_a (got int DEFAULT take_turn()); CREATE TABLE turns_b (LIKE turns_a INCLUDING ALL); CREATE TABLE turns_c (LIKE turns_a INCLUDING ALL);
	CREATE FUNCTION Ändern() RETURNS int LANGUAGE sql AS $$ SELECT take_turn() $$;
	CREATE FUNCTION cursor_on_t(c refcursor) RETURNS text LANGUAGE plpgsql AS $$ BEGIN OPEN c FOR SELECT n FROM t WHERE id = 1; RETURN ''; END $$;
	CREATE TABLE jobs (n int, done bool DEFAULT false)`

// ending has every table, and of the stamps their order.
const ending = `SELECT ARRAY(SELECT t FROM t ORDER BY 1), ARRAY(SELECT u FROM u ORDER BY 1), ARRAY(TABLE child ORDER BY 1),
	ARRAY(TABLE own_a ORDER BY 1), ARRAY(TABLE own_b ORDER BY 1), ARRAY(TABLE own_c ORDER BY 1), ARRAY(SELECT p FROM parts p ORDER BY 1),
	ARRAY(TABLE turns_a ORDER BY 1), ARRAY(TABLE turns_b ORDER BY 1), ARRAY(TABLE turns_c ORDER BY 1), ARRAY(TABLE orders ORDER BY 1), ARRAY(SELECT j FROM jobs j ORDER BY 1),
	(SELECT count(*) FROM times_a a, times_b b WHERE a.at < b.at),
	ARRAY(SELECT who FROM (SELECT 'a', at FROM stamps_a UNION ALL SELECT 'b', at FROM stamps_b UNION ALL SELECT 'c', at FROM stamps_c) s (who, at) ORDER BY at)`

// themes are statements that tend to meet each other. $last is the value that the actor read last,
// $id is 1 or 2, and $me is the actor's name.
var themes = [][]string{
	{"SELECT n FROM t WHERE id = $id", "UPDATE t SET n = $last + 1 WHERE id = $id", "UPDATE t SET n = n * 3 + 1 WHERE id = $id", "TABLE total", "SELECT is_odd()"},
	{"SELECT n FROM t WHERE id = $id FOR UPDATE", "SELECT sum(n) FROM free", "SELECT n FROM t WHERE id = $id FOR SHARE NOWAIT", "UPDATE t SET n = n + 1 WHERE id = $id", "UPDATE t SET n = 1 WHERE n = 11"},
	{"SELECT pg_try_advisory_xact_lock(1)::int", "SELECT pg_try_advisory_lock(1)::int", "SELECT take_turn()", "INSERT INTO turns_$me DEFAULT VALUES", "SELECT 1 FROM pg_advisory_xact_lock($id)"},
	{"INSERT INTO u VALUES (2, $last)", "SELECT try_insert(2)", "INSERT INTO u VALUES (2, 5) ON CONFLICT DO NOTHING RETURNING n", "INSERT INTO child VALUES ($id)", "DELETE FROM u WHERE id = $id", "SELECT count(*) FROM child"},
	{"SELECT nextval('numbers')", "INSERT INTO own_$me VALUES (nextval('numbers'))", "SELECT last_value FROM numbers"},
	{"INSERT INTO orders VALUES ($last)", "SELECT n FROM u WHERE id = 1", "UPDATE u SET n = n + 1", "SELECT n FROM u WHERE ctid = '(0,1)' OR ctid > '(0,1)'"},
	{"SELECT sum(n) FROM t", "SELECT sum(n) FROM u", "UPDATE t SET n = $last WHERE id = $id", "UPDATE u SET n = $last"},
	{"INSERT INTO stamps_$me DEFAULT VALUES", "INSERT INTO stamps_$me VALUES (clock_timestamp())", "INSERT INTO stamps_$me VALUES ('$now')"},
	{"INSERT INTO part VALUES (1, $last)", "SELECT count(*) FROM parts", "TRUNCATE parts", "DO $$ BEGIN DELETE FROM parts; END $$"},
	{"GET", "POST", "SELECT n FROM t WHERE id = 1", "UPDATE t SET n = $last WHERE id = 1"},
}

// Moves that are no SQL.
const (
	publish = "PUBLISH"
	poll    = "POLL"
	consume = "CONSUME"
	// readClock keeps the time for $then.
	readClock = "READ CLOCK"
)

// A program is some actors, and the faults to try.
type program struct {
	scripts [][]string
	faults  []history.Fault
	mode    pgx.QueryExecMode

	unscheduled []string
}

func drawProgram(seed int) (p program) {
	random := rand.New(rand.NewPCG(uint64(seed), 1))
	pick := func(options ...string) string { return options[random.IntN(len(options))] }
	theme := themes[seed%len(themes)]
	statement := func() string {
		switch random.IntN(8) {
		case 0, 1:
			return pick("INSERT INTO own_$me VALUES ($last)", "SELECT count(*) FROM own_$me")
		case 2:
			return strings.ReplaceAll(pick(themes[random.IntN(len(themes))]...), "$id", pick("1", "2"))
		}
		return strings.ReplaceAll(pick(theme...), "$id", pick("1", "1", "2"))
	}
	// The full search has to stay small, so what adds schedules takes steps away.
	lengths := [][]int{{3, 3}, {3, 3}, {4, 2}, {4, 3}, {2, 2, 1}}[random.IntN(5)]
	worker := ""
	switch random.IntN(10) {
	case 0, 1:
		p.faults, lengths = []history.Fault{[]history.Fault{history.BeforeCommit, history.AfterCommit, history.Kill}[random.IntN(3)]}, []int{3, 1 + random.IntN(2)}
	case 2:
		worker, lengths = pick(poll, poll, consume), []int{2, 1}
	}
	level := pick("READ COMMITTED", "REPEATABLE READ", "SERIALIZABLE")
	for _, steps := range lengths {
		var script []string
		for range steps {
			script = append(script, statement())
		}
		if steps > 1 && random.IntN(3) > 0 {
			script[steps-1] = pick("COMMIT", "COMMIT", "COMMIT", "COMMIT", "ROLLBACK", "") // or it just disconnects
			if steps > 3 && random.IntN(3) == 0 {
				script = []string{"SAVEPOINT s", script[0], "ROLLBACK TO s", script[2], script[3]}
			}
			script = slices.Insert(script, random.IntN(steps-1)*random.IntN(2), "BEGIN ISOLATION LEVEL "+pick(level, level, "READ COMMITTED"))
		}
		p.scripts = append(p.scripts, script)
	}
	if worker != "" {
		p.scripts[1] = []string{map[string]string{poll: "INSERT INTO jobs VALUES (1)", consume: publish}[worker]}
		p.scripts = append(p.scripts, []string{worker, statement()})
	}
	p.mode = []pgx.QueryExecMode{pgx.QueryExecModeSimpleProtocol, pgx.QueryExecModeExec, pgx.QueryExecModeCacheStatement}[random.IntN(3)]
	return p
}

// A player runs a script, and writes down all that it is told.
type player struct {
	env   experiment.Env
	conn  *pgx.Conn
	mode  pgx.QueryExecMode
	last  string
	heard string
	then  string
}

func (p *player) do(ctx context.Context, move string) (found bool, err error) {
	var values []any
	switch move {
	case "":
	case readClock:
		p.then = time.Now().Format(time.RFC3339Nano)
	case "GET", "POST":
		values, err = p.call(ctx, move)
	case publish:
		err = p.withChannel(func(ch *amqp.Channel) error {
			return ch.PublishWithContext(ctx, "", "work", false, false, amqp.Publishing{})
		})
	default:
		sql := strings.NewReplacer("$last", p.last, "$me", p.env.Actor, "$then", p.then, "$now", time.Now().Format("2006-01-02 15:04:05.000000Z07:00")).Replace(move)
		args := []any{p.mode}
		if strings.Contains(sql, "$1") {
			args = append(args, "now")
		}
		rows, _ := p.conn.Query(ctx, sql, args...) // CollectRows returns the error
		values, err = pgx.CollectRows(rows, pgx.RowTo[any])
	}
	if len(values) > 0 && values[0] != nil {
		p.last = fmt.Sprint(values[0])
		p.heard += p.last + " "
	}
	if refusal, ok := errors.AsType[*pgconn.PgError](err); ok {
		p.heard, err = p.heard+refusal.Code+" ", nil
	}
	return len(values) > 0, err
}

func (p *player) call(ctx context.Context, method string) ([]any, error) {
	request, err := http.NewRequestWithContext(ctx, method, p.env.URLs[service.Name("counter")], nil)
	if err != nil {
		return nil, err
	}
	response, err := http.DefaultClient.Do(request)
	if err != nil {
		return nil, err
	}
	body, err := io.ReadAll(response.Body)
	return []any{string(body)}, errors.Join(err, response.Body.Close())
}

func (p *player) withChannel(use func(*amqp.Channel) error) error {
	conn, err := amqp.Dial(p.env.URLs[rabbitmq.Name])
	if err != nil {
		return err
	}
	defer conn.Close()
	ch, err := conn.Channel()
	if err != nil {
		return err
	}
	return use(ch)
}

func (p *player) play(ctx context.Context, script []string) (err error) {
	switch script[0] {
	case poll:
		for err == nil {
			var found bool
			if found, err = p.do(ctx, "UPDATE jobs SET done = true WHERE NOT done RETURNING n"); found {
				_, err = p.do(ctx, script[1])
			}
		}
	case consume:
		return p.withChannel(func(ch *amqp.Channel) error {
			deliveries, err := ch.ConsumeWithContext(ctx, "work", "", true, false, false, false, nil)
			for range deliveries {
				_, err = p.do(ctx, script[1])
			}
			return err
		})
	}
	for _, move := range script {
		if err == nil {
			_, err = p.do(ctx, move)
		}
	}
	return err
}

func (p program) experiment() experiment.Experiment {
	counter := func(context.Context) (http.Handler, func(), error) {
		n := 0
		return http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
			if r.Method == http.MethodPost {
				n++
			}
			fmt.Fprint(w, n)
		}), nil, nil
	}
	e := experiment.Experiment{
		Backends: []backend.Config{postgres.Config{Setup: schema, Unscheduled: p.unscheduled}, service.Config{Name: "counter", Start: counter}},
		Faults:   p.faults, Timeouts: experiment.Timeouts{Quiet: 2 * time.Millisecond, Patience: 100 * time.Millisecond},
	}
	for i, script := range p.scripts {
		if script[0] == consume {
			e.Backends = append(e.Backends, rabbitmq.Config{Queues: map[string][]history.Message{"work": nil}})
		}
		e.Actors = append(e.Actors, experiment.Actor{
			Name: string(rune('a' + i)), Worker: script[0] == poll || script[0] == consume, MayIdle: true,
			Run: func(ctx context.Context, env experiment.Env) history.ActorResult {
				conn, err := pgx.Connect(ctx, env.URLs[postgres.Name])
				if err != nil {
					return history.ActorResult{Err: err}
				}
				defer conn.Close(ctx)
				one := &player{env: env, conn: conn, mode: p.mode, last: "0"}
				err = one.play(ctx, script)
				return history.ActorResult{Err: err, Output: one.heard}
			},
		})
	}
	return e
}
