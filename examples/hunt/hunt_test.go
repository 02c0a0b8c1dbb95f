package main

import (
	"encoding/json"
	"fmt"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing"

	"github.com/tocsin/tocsin/internal/faultwindow/cli"
	"github.com/tocsin/tocsin/internal/faultwindow/hunt"
)

const asShop = "HUNT_TEST_AS_SHOP"

func TestMain(m *testing.M) {
	if os.Getenv(asShop) != "" {
		main()
	}
	os.Exit(m.Run())
}

func faultwindow(t *testing.T, status int, args ...string) string {
	t.Helper()
	var stdout, stderr strings.Builder
	if got := cli.Main(t.Context(), args, &stdout, &stderr); got != status {
		t.Fatalf("faultwindow %v: status %d, want %d\n%s%s", args, got, status, &stdout, &stderr)
	}
	return stdout.String()
}

// huntShop has this test's program be the shop, which saves building it.
func huntShop(t *testing.T, status int, flags string) (result hunt.Result) {
	t.Helper()
	dir := t.TempDir()
	schema, err := filepath.Abs("schema.sql")
	if err != nil {
		t.Fatal(err)
	}
	app := fmt.Sprintf("setup: %q\napp: {command: %q, ready: /healthz, env: {%s: 1}}\ntimeouts: {patience: 200ms, actor: 30s}", schema, os.Args[0]+flags, asShop)
	if err := os.WriteFile(dir+"/app.yaml", []byte(app), 0o600); err != nil {
		t.Fatal(err)
	}
	out := faultwindow(t, status, "hunt", dir+"/app.yaml", "--save", dir+"/found", "--json", "--", "./smoke-test.sh")
	if err := json.Unmarshal([]byte(out), &result); err != nil || len(result.Untried) > 0 {
		t.Fatalf("%v, untried: %v", err, result.Untried)
	}
	return result
}

func TestHuntFindsEachRaceAndBlamesNoSafeRoute(t *testing.T) {
	t.Parallel()
	var found []string
	for _, f := range huntShop(t, 1, "").Findings {
		found = append(found, fmt.Sprint(f.Kind, f.Requests))
		faultwindow(t, 1, "replay", f.File, f.Token)
	}
	want := []string{
		"wrong data[POST /coupons/redeem POST /coupons/redeem]",
		"wrong data[POST /withdraw POST /withdraw]",
		"wrong data[POST /orders/1/ship POST /orders/1/cancel]",
		"server error[POST /wish-lists POST /wish-lists]",
	}
	if !slices.Equal(found, want) {
		t.Errorf("found %q, want %q", found, want)
	}
}

func TestHuntFindsNothingOnceTheyAreFixed(t *testing.T) {
	t.Parallel()
	if result := huntShop(t, 0, " --fixed"); result.Pairs < 40 {
		t.Errorf("only %d pairs were raced", result.Pairs)
	}
}
