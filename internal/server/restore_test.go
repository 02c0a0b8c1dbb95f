package server_test

import (
	"io"
	"log/slog"
	"path/filepath"
	"strings"
	"testing"

	"github.com/tocsin/tocsin/internal/config"
	"github.com/tocsin/tocsin/internal/server"
	"github.com/tocsin/tocsin/internal/server/servertest"
	"github.com/tocsin/tocsin/internal/store"
	"github.com/tocsin/tocsin/internal/testkit"
)

func TestRestoreRefusesAFileThatIsBeingServed(t *testing.T) {
	t.Parallel()
	database := filepath.Join(t.TempDir(), "tocsin.db")
	servertest.Start(t, database, "")
	testkit.Eventually(t, "the instance is live", func() bool {
		found, err := store.Inspect(t.Context(), database)
		return err == nil && found.Live
	})
	cfg, err := config.Load("")
	if err != nil {
		t.Fatal(err)
	}
	_, err = server.Start(t.Context(), server.Options{
		Config: cfg, Listen: "127.0.0.1:0", Database: database, Restore: true, Log: slog.New(slog.DiscardHandler), Stdout: io.Discard,
	})
	if err == nil || !strings.Contains(err.Error(), "is being served") {
		t.Errorf("it said %v", err)
	}
}
