// Package wrapper runs a job's command, and reports its start and its end to a heartbeat.
package wrapper

import (
	"context"
	"fmt"
	"io"
	"net/url"
	"strconv"
	"time"

	"github.com/google/uuid"
)

// Job is a command and the heartbeat that watches it.
type Job struct {
	PingURL string
	Command []string
	// RetryFor is how long to go on trying to report the end.
	RetryFor       time.Duration
	Stdin          io.Reader
	Stdout, Stderr io.Writer
}

// Run returns the command's exit status. The command runs whatever becomes of the
// pings, and does not wait for them; what went wrong with those is written to Stderr.
func (j Job) Run() int {
	address, err := url.Parse(j.PingURL)
	if err != nil || address.Host == "" || address.Scheme != "http" && address.Scheme != "https" {
		fmt.Fprintln(j.Stderr, "tocsin: the run is not reported: the first argument is the job's ping URL, such as https://tocsin.example.org/ping/TOKEN")
		status, _ := j.execute()
		return status
	}
	pings := pinger{address, uuid.NewString()}

	running, ended := context.WithCancel(context.Background())
	started := make(chan struct{})
	go func() {
		defer close(started)
		_ = pings.send(running, "start", "") // If the end gets through, only the duration is lost.
	}()
	status, output := j.execute()
	ended()
	<-started // A start that came after the end would look like a run that hangs.

	retrying, cancel := context.WithTimeout(context.Background(), j.RetryFor)
	defer cancel()
	if err := pings.send(retrying, strconv.Itoa(status), output); err != nil {
		fmt.Fprintf(j.Stderr, "tocsin: the run was not reported to %s: %v\n", address.Host, err)
	}
	return status
}
