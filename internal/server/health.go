package server

import (
	"context"
	"fmt"
	"net/http"
	"time"

	"github.com/tocsin/tocsin/internal/check/writer"
	"github.com/tocsin/tocsin/internal/store"
)

const readyTimeout = 2 * time.Second

func serveHealthy(w http.ResponseWriter, _ *http.Request) { fmt.Fprintln(w, "ok") }

// readyHandler is open to anyone, so the cause goes to the log and not the reply.
func readyHandler(st *store.Store, results *writer.Writer) http.HandlerFunc {
	return func(w http.ResponseWriter, r *http.Request) {
		ctx, cancel := context.WithTimeout(r.Context(), readyTimeout)
		defer cancel()
		if _, err := st.Now(ctx); err != nil || results.Err() != nil {
			http.Error(w, "results cannot be stored; the log says why", http.StatusServiceUnavailable)
			return
		}
		fmt.Fprintln(w, "ok")
	}
}
