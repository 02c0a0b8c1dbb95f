package main

import (
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"os"
	"os/exec"
)

const (
	// targetsVariable makes this program the targets, in a process of their own,
	// whose CPU time is counted for nobody.
	targetsVariable = "TOCSIN_BENCH_TARGETS"
	// targetPorts keeps connect from having to search for a free local port.
	targetPorts = 32
)

// targets is that process. It answers each line on its input with its visits,
// and ends when the input does.
type targets struct {
	cmd       *exec.Cmd
	questions io.WriteCloser
	answers   *json.Decoder
	addresses
}

// addresses are where that process listens. Secure and Root are empty until they are asked for.
type addresses struct {
	Plain, Secure []string
	Root          []byte
	Receiver      string
}

// visits are counted since the last reset.
type visits struct{ Requests, Paths, Downs, Ups int }

func startTargets() (*targets, error) {
	self, err := os.Executable()
	if err != nil {
		return nil, err
	}
	t := &targets{cmd: exec.Command(self)}
	t.cmd.Env, t.cmd.Stderr = append(os.Environ(), targetsVariable+"=1"), os.Stderr
	t.questions, err = t.cmd.StdinPipe()
	if err != nil {
		return nil, err
	}
	answers, err := t.cmd.StdoutPipe()
	if err != nil {
		return nil, err
	}
	if err := t.cmd.Start(); err != nil {
		return nil, err
	}
	t.answers = json.NewDecoder(answers)
	return t, t.answers.Decode(&t.addresses)
}

func (t *targets) close() error {
	if t == nil {
		return nil
	}
	return errors.Join(t.questions.Close(), t.cmd.Wait())
}

// url is the i-th target of a kind: health, hang, text or json.
func (t *targets) url(kind string, i int) string {
	return fmt.Sprintf("http://%s/%s/%d", t.Plain[i%len(t.Plain)], kind, i)
}

func (t *targets) plainURL(i int) string { return t.url("health", i) }

func (t *targets) secureURL(i int) string { return "https://" + t.Secure[i%len(t.Secure)] + "/health" }

// secure starts n targets that speak TLS.
func (t *targets) secure(n int) error {
	if _, err := fmt.Fprintln(t.questions, "secure", n); err != nil {
		return err
	}
	return t.answers.Decode(&t.addresses)
}

func (t *targets) visits() (visits, error) { return t.ask("count") }

func (t *targets) reset() error {
	_, err := t.ask("reset")
	return err
}

func (t *targets) ask(question string) (v visits, err error) {
	_, err = fmt.Fprintln(t.questions, question)
	if err == nil {
		err = t.answers.Decode(&v)
	}
	return v, err
}
