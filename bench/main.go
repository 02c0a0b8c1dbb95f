// Bench measures the built tocsin program against its targets, and beside its
// peers, and prints a table. It starts its own loopback targets and PostgreSQL,
// and reads CPU time and memory from /proc, so it runs on Linux.
// docs/benchmarks.md has the method.
package main

import (
	"context"
	"errors"
	"flag"
	"fmt"
	"log"
	"os"
	"os/exec"
	"os/signal"
	"path/filepath"
	"slices"
	"strings"
	"syscall"
	"time"
)

// bench is what the sections share.
type bench struct {
	tocsin, gatus, blackbox, cloudprober string
	scale                                float64
	window                               time.Duration

	dir string
	// roots is the file of the HTTPS targets' root, while those are measured.
	roots   string
	targets *targets
	engines []*engine
	table   table
}

type section struct {
	name string
	run  func(*bench, context.Context) error
}

var sections = []section{
	{"https", (*bench).https},
	{"cpu", (*bench).cpu},
	{"start", (*bench).start},
	{"size", onEachEngine((*bench).size)},
	{"load", onEachEngine((*bench).load)},
	{"agent", onEachEngine((*bench).agent)},
	{"outage", onEachEngine((*bench).outage)},
	{"rules", onEachEngine((*bench).rules)},
	{"escalation", onEachEngine((*bench).escalation)},
	{"backlog", onEachEngine((*bench).backlog)},
	{"holds", onEachEngine((*bench).holds)},
	{"subscribers", onEachEngine((*bench).subscribers)},
	{"readers", onEachEngine((*bench).readers)},
	{"large", onEachEngine((*bench).large)},
	{"bodies", (*bench).bodies},
	{"retention", onEachEngine((*bench).retention)},
	{"uptime", onEachEngine((*bench).uptime)},
	{"history", onEachEngine((*bench).history)},
	{"plan", onEachEngine((*bench).plan)},
	{"replay", onEachEngine((*bench).replay)},
}

func onEachEngine(run func(*bench, context.Context, *engine) error) func(*bench, context.Context) error {
	return func(b *bench, ctx context.Context) (err error) {
		for _, e := range b.engines {
			if failure := run(b, ctx, e); failure != nil {
				err = errors.Join(err, fmt.Errorf("%s: %w", e.name, failure))
			}
		}
		return err
	}
}

func main() {
	log.SetFlags(log.Ltime)
	run := measure
	if os.Getenv(targetsVariable) != "" {
		run = serveTargets
	}
	if err := run(); err != nil {
		log.Print(err)
		os.Exit(2)
	}
}

func measure() (err error) {
	var names []string
	for _, s := range sections {
		names = append(names, s.name)
	}
	b := new(bench)
	installed, _ := exec.LookPath("prometheus-blackbox-exporter") // Debian's name for it.
	if path, err := exec.LookPath("blackbox_exporter"); err == nil {
		installed = path
	}
	only := flag.String("only", strings.Join(names, ","), "the `sections` to run")
	databases := flag.String("databases", "sqlite,postgres", "the `databases` to run on")
	flag.Float64Var(&b.scale, "scale", 1, "the share of the full numbers of services and rows, from 0.01 to 1")
	flag.DurationVar(&b.window, "window", 30*time.Second, "how long a steady load is watched, in multiples of 10s; saturation gets a third of it")
	flag.StringVar(&b.tocsin, "tocsin", "", "the `path` of the tocsin binary (default: build this checkout's)")
	flag.StringVar(&b.gatus, "gatus", "", "the `path` of a Gatus binary to compare with")
	flag.StringVar(&b.blackbox, "blackbox", installed, "the `path` of a blackbox_exporter binary to compare with")
	flag.StringVar(&b.cloudprober, "cloudprober", "", "the `path` of a Cloudprober binary to compare with, in a network namespace with only loopback")
	flag.Parse()
	if b.cloudprober != "" {
		if err := checkIsolated(); err != nil {
			return err
		}
	}
	chosen := strings.Split(*only, ",")
	for _, name := range chosen {
		if !slices.Contains(names, name) {
			return fmt.Errorf("-only: %q is not a section: use %s", name, strings.Join(names, ", "))
		}
	}
	if !(b.scale >= 0.01 && b.scale <= 1) || b.window < loadInterval || b.window%loadInterval != 0 || flag.NArg() > 0 {
		flag.Usage()
		return errors.New("an argument is out of range")
	}

	ctx, stop := signal.NotifyContext(context.Background(), os.Interrupt, syscall.SIGTERM)
	defer stop()
	defer func() { err = errors.Join(err, b.tearDown()) }()
	if err := b.setUp(ctx, strings.Split(*databases, ",")); err != nil {
		return err
	}
	for _, s := range sections {
		if slices.Contains(chosen, s.name) && ctx.Err() == nil {
			b.table.section = s.name
			if failure := s.run(b, ctx); failure != nil {
				log.Printf("%s failed: %v", s.name, failure)
				err = errors.Join(err, fmt.Errorf("the section %s is incomplete", s.name))
			}
		}
	}
	return errors.Join(err, ctx.Err(), b.table.print(os.Stdout, b.scale))
}

func (b *bench) setUp(ctx context.Context, databases []string) (err error) {
	b.dir, err = os.MkdirTemp("", "tocsin-bench-")
	if err != nil {
		return err
	}
	for _, name := range databases {
		e, err := startEngine(ctx, name, b.dir)
		if err != nil {
			return err
		}
		b.engines = append(b.engines, e)
	}
	if b.tocsin == "" {
		log.Print("building tocsin")
		b.tocsin = filepath.Join(b.dir, "tocsin")
		build := exec.CommandContext(ctx, "go", "build", "-o", b.tocsin, "github.com/tocsin/tocsin/cmd/tocsin")
		if output, err := build.CombinedOutput(); err != nil {
			return fmt.Errorf("build tocsin: %w\n%s", err, output)
		}
	}
	b.targets, err = startTargets()
	return err
}

func (b *bench) tearDown() error {
	err := b.targets.close()
	for _, e := range b.engines {
		err = errors.Join(err, e.close())
	}
	return errors.Join(err, os.RemoveAll(b.dir))
}

func (b *bench) scaled(n int) int { return int(float64(n) * b.scale) }
