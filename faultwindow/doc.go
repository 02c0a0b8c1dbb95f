// Package faultwindow makes races on PostgreSQL and crash windows on RabbitMQ repeatable.
//
// Each actor is unmodified code that is given its own connection URLs. They lead through a proxy
// that holds every statement, publish and ack until the scheduler releases it, and that can cut
// the connection at a named window. [Explore] tries every order that can end differently:
//
//	faultwindow.Explore(t, faultwindow.Experiment{
//		Setup:  "CREATE TABLE stock (n int); INSERT INTO stock VALUES (10)",
//		Actors: faultwindow.Actors{"a": restock, "b": restock},
//		Check:  faultwindow.Equal("SELECT n FROM stock", 12),
//	})
//
// A failure prints a short schedule as a timeline, and the command that replays it. [Run] pins one
// schedule with a script, [Sample] draws schedules from a seed, and [Stress] also releases steps
// together.
//
// # Outcomes
//
// An experiment is [Held] if its check passed every time, [Violated] if the check said no, and
// [Broken] if it could not be carried out. Held means in every order of whole statements: a race
// inside one statement shows only under Stress.
//
// # Servers
//
// FAULTWINDOW_POSTGRES names the server, with a role that may create databases. For experiments
// that use RabbitMQ, FAULTWINDOW_AMQP names the broker and FAULTWINDOW_AMQP_MANAGEMENT its
// management API. Without them, private servers are started on loopback from the installed
// binaries. Each experiment has its own database and virtual host, so tests can run in parallel.
//
// # Steps
//
// A step is whatever another actor could notice: a statement, a publish, a delivery, an ack, a change
// to a queue, a call to another service, or a disconnect that lets go of a lock. Each statement of a
// batch or pipeline is a step, but several statements in one query string are one. Logging in, BEGIN,
// SET, SHOW, savepoints and a pool's SELECT 1 are none.
//
// An actor may have several statements under way, on any connections. It must not wait for another
// actor outside the servers, on a mutex for instance.
//
// # Workers
//
// A worker that polls is parked once a whole round of its queries has repeated with nothing written
// meanwhile, and a schedule ends when only parked or waiting workers remain. The worker's own pause
// between polls is real time, so keep it short. What it does with nothing to do is learned from an
// idle run, and passes unscheduled where it cannot conflict with a step.
//
// No protocol shows that a consumer has finished with a message. It counts as waiting once it has
// been silent for [Timeouts].Quiet, and some schedules check that guess by waiting for
// [Timeouts].Patience.
package faultwindow
