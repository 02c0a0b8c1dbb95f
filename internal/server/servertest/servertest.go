// Package servertest runs whole instances inside a test.
package servertest

import (
	"bytes"
	"context"
	"log/slog"
	"os"
	"path/filepath"
	"sync"
	"testing"

	"github.com/tocsin/tocsin/internal/config"
	"github.com/tocsin/tocsin/internal/server"
)

// Instance is a server on a free loopback port.
type Instance struct {
	URL string
	// ConfigPath is the file that it watches, and empty if it has none.
	ConfigPath string
	// Greeting is what it printed when it started.
	Greeting string
	// Stop shuts it down as SIGTERM does. The end of the test does so too.
	Stop func()

	log lockedBuffer
}

// Log returns all that the instance has logged, at every level.
func (i *Instance) Log() string {
	i.log.mu.Lock()
	defer i.log.mu.Unlock()
	return i.log.text.String()
}

type lockedBuffer struct {
	mu   sync.Mutex
	text bytes.Buffer
}

func (b *lockedBuffer) Write(p []byte) (int, error) {
	b.mu.Lock()
	defer b.mu.Unlock()
	return b.text.Write(p)
}

// Start runs an instance on database with a config of the text yaml, or with no
// config if that is empty.
func Start(t testing.TB, database, yaml string, urls ...string) *Instance {
	t.Helper()
	instance := new(Instance)
	if yaml != "" {
		instance.ConfigPath = filepath.Join(t.TempDir(), "tocsin.yaml")
		if err := os.WriteFile(instance.ConfigPath, []byte(yaml), 0o600); err != nil {
			t.Fatal(err)
		}
	}
	cfg, err := config.Load(instance.ConfigPath)
	if err != nil {
		t.Fatal(err)
	}
	var stdout bytes.Buffer
	ctx, cancel := context.WithCancel(context.WithoutCancel(t.Context()))
	s, err := server.Start(ctx, server.Options{
		Config: cfg, Listen: "127.0.0.1:0", Database: database, URLs: urls, Version: "test",
		Log:    slog.New(slog.NewMultiHandler(slog.NewTextHandler(t.Output(), nil), slog.NewTextHandler(&instance.log, &slog.HandlerOptions{Level: slog.LevelDebug}))),
		Stdout: &stdout,
	})
	if err != nil {
		cancel()
		t.Fatal(err)
	}
	instance.URL, instance.Greeting = s.URL(), stdout.String()
	instance.Stop = sync.OnceFunc(func() {
		cancel()
		if err := s.Wait(); err != nil {
			t.Errorf("shutting down: %v", err)
		}
	})
	t.Cleanup(instance.Stop)
	return instance
}
