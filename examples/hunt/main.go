// Hunt is a small shop with four races, beside safe routes that look alike. With --fixed it has none.
//
//	faultwindow hunt app.yaml -- ./smoke-test.sh
package main

import (
	"context"
	"crypto/rand"
	"errors"
	"flag"
	"fmt"
	"log"
	"net/http"
	"os"
	"strings"
	"time"

	"github.com/jackc/pgx/v5"
	"github.com/jackc/pgx/v5/pgxpool"
)

var fixed = flag.Bool("fixed", false, "close each race")

// A call is one request, in a transaction. After an error, its statements do nothing.
type call struct {
	*http.Request
	tx   pgx.Tx
	user int
	err  error
}

// scan runs a statement that must return a row, or else the request is refused.
func (c *call) scan(to any, sql string, args ...any) {
	if c.err == nil {
		c.err = c.tx.QueryRow(c.Context(), sql, args...).Scan(to)
	}
}

func (c *call) exec(sql string, args ...any) {
	if c.err == nil {
		_, c.err = c.tx.Exec(c.Context(), sql, args...)
	}
}

func main() {
	flag.Parse()
	pool, err := pgxpool.New(context.Background(), os.Getenv("DATABASE_URL"))
	if err != nil {
		log.Fatal(err)
	}
	for pattern, route := range routes {
		http.HandleFunc(pattern, func(w http.ResponseWriter, r *http.Request) {
			var answer any
			err := pgx.BeginFunc(r.Context(), pool, func(tx pgx.Tx) error {
				c := &call{Request: r, tx: tx}
				if r.URL.Path != "/users" {
					c.scan(&c.user, "SELECT id FROM users WHERE token = $1", strings.TrimPrefix(r.Header.Get("Authorization"), "Bearer "))
				}
				answer = route(c)
				return c.err
			})
			switch {
			case errors.Is(err, pgx.ErrNoRows):
				http.Error(w, "refused", http.StatusConflict)
			case err != nil:
				http.Error(w, err.Error(), http.StatusInternalServerError)
			default:
				fmt.Fprintln(w, answer)
			}
		})
	}
	http.HandleFunc("GET /healthz", func(http.ResponseWriter, *http.Request) {})
	server := http.Server{Addr: "127.0.0.1:" + os.Getenv("PORT"), ReadHeaderTimeout: time.Minute}
	log.Fatal(server.ListenAndServe())
}

func signUp(c *call) any {
	var token string
	c.scan(&token, "INSERT INTO users (name, token) VALUES ($1, $2) ON CONFLICT DO NOTHING RETURNING token", c.FormValue("name"), rand.Text())
	return token
}
