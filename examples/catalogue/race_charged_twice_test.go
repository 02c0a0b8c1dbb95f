package catalogue

import (
	"context"
	"fmt"
	"net/http"
	"testing"

	"github.com/jackc/pgx/v5/pgxpool"

	fw "github.com/tocsin/tocsin/faultwindow"
)

// provider makes one charge for each key. A new one is made for each schedule.
func provider() http.Handler {
	charged := map[string]bool{}
	return http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		if key := r.Header.Get("Idempotency-Key"); !charged[key] {
			charged[key] = true
			w.WriteHeader(http.StatusCreated)
		}
	})
}

func oneCheckOut(checkOut func(context.Context, *pgxpool.Pool, string) error) fw.Experiment {
	return fw.Experiment{
		Setup:    "CREATE TABLE orders AS SELECT 1 id, false paid",
		Services: fw.Services{"payments": provider},
		Actors: fw.Actors{"shop": func(ctx context.Context, env fw.Env) error {
			return actorWith(checkOut, env.ServiceURL("payments"))(ctx, env)
		}},
		Faults: []fw.Fault{fw.BeforeRequest, fw.AfterRequest},
		Check: fw.All(fw.Equal("SELECT paid FROM orders", true), func(_ context.Context, o *fw.Observer) error {
			charges := 0
			for _, call := range o.Calls("payments", "POST /charges") {
				if call.Status == http.StatusCreated {
					charges++
				}
			}
			if charges != 1 {
				return fmt.Errorf("charged %d times", charges)
			}
			return nil
		}),
	}
}

func TestLostAnswerMakesAChargeTwice(t *testing.T) {
	t.Parallel()
	e := oneCheckOut(checkOut)
	e.Expect = fw.Violated
	wantReason(t, fw.Explore(t, e), "charged 2 times")
}

func TestLostAnswerIsHarmlessWithAKeyFromTheOrder(t *testing.T) {
	t.Parallel()
	fw.Explore(t, oneCheckOut(checkOutWithKey))
}
