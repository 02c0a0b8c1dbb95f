// Simulation plays seeded histories through the alerting, or shows that they notice
// when any one of its rules is taken out.
//
//	go run ./bench/simulation
//	go run ./bench/simulation -mutants
package main

import (
	"context"
	"flag"
	"fmt"
	"os"
	"runtime"
	"runtime/debug"
	"sync/atomic"
	"time"

	"golang.org/x/sync/errgroup"

	"github.com/tocsin/tocsin/internal/testkit/simulation"
)

func main() {
	histories := flag.Uint64("histories", 1_000_000, "how many to play")
	first := flag.Uint64("seed", 0, "that of the first")
	mutants := flag.Bool("mutants", false, "take out each rule in turn, and expect a history to fail")
	flag.Parse()
	run := func() error { return play(*first, *histories) }
	if *mutants {
		run = killMutants
	}
	if err := run(); err != nil {
		fmt.Fprintln(os.Stderr, err)
		os.Exit(1)
	}
}

func play(first, histories uint64) error {
	debug.SetGCPercent(3200) // Little is live.
	began := time.Now()
	var played atomic.Uint64
	players, ctx := errgroup.WithContext(context.Background())
	for range runtime.GOMAXPROCS(0) {
		players.Go(func() error {
			for n := played.Add(1); n <= histories && ctx.Err() == nil; n = played.Add(1) {
				if err := simulation.Run(first + n - 1); err != nil {
					return err
				}
			}
			return nil
		})
	}
	if err := players.Wait(); err != nil {
		return err
	}
	fmt.Printf("%d histories kept every promise, in %s\n", histories, time.Since(began).Round(time.Second))
	return nil
}
