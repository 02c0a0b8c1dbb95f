package faultwindow

import "github.com/tocsin/tocsin/internal/faultwindow/engine/schedule"

// A Move is one instruction of a script. It runs one actor while the others stand still.
//
// Moves name a step by a piece of its text, in any letter case: "SELECT", "UPDATE stock",
// "outbox", "COMMIT", "publish", "deliver", "ack". See [history.Step.Matches].
type Move struct{ move schedule.Move }

// RunTo runs an actor until the named step is its next one.
func RunTo(actor, step string) Move {
	return Move{schedule.Move{Goal: schedule.To, Actor: actor, Step: step}}
}

// RunPast runs an actor until it has the answer to the named step.
func RunPast(actor, step string) Move {
	return Move{schedule.Move{Goal: schedule.Past, Actor: actor, Step: step}}
}

// RunToEnd runs an actor until it returns, or a worker until it has nothing to do.
func RunToEnd(actor string) Move {
	return Move{schedule.Move{Goal: schedule.End, Actor: actor}}
}

// RunUntilBlocked runs an actor until it waits for another actor's lock.
func RunUntilBlocked(actor string) Move {
	return Move{schedule.Move{Goal: schedule.Blocked, Actor: actor}}
}

// Cut runs an actor to its next step that has the fault's window, and cuts the connection there.
func Cut(actor string, fault Fault) Move {
	return Move{schedule.Move{Goal: schedule.Cut, Actor: actor, Fault: fault}}
}

// Observe runs a check in the middle of a script, while every actor stands still. The check may
// also write, to make a lease expire for instance.
func Observe(check Check) Move {
	return Move{schedule.Move{Goal: schedule.Observe, Check: check.forEngine()}}
}
