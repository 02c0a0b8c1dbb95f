package cli

import (
	"bufio"
	"context"
	"errors"
	"fmt"
	"io"
	"os"
	"strings"
	"time"

	"github.com/tocsin/tocsin/faultwindow/history"
	"github.com/tocsin/tocsin/internal/faultwindow/hunt"
	"github.com/tocsin/tocsin/internal/faultwindow/shell"
)

type huntCommand struct {
	File   string   `arg:"" help:"A file with setup and app."`
	Client []string `arg:"" optional:"" help:"After --, a command that uses the app at APP_URL. Without one, use it by hand."`
	reportFlags
	Save        string        `default:"faultwindow-findings" placeholder:"FOLDER" help:"Where each finding's experiment goes (default: ${default})."`
	Faults      bool          `help:"Also cut each commit and retry the request, to find effects that are half done or done twice."`
	MaxSwitches uint8         `default:"2" placeholder:"N" help:"Run each pair's schedules with at most this many switches (default: ${default})."`
	MaxTime     time.Duration `placeholder:"DURATION" help:"Begin no pair later than this after the recording."`
}

func (h *huntCommand) Run(ctx context.Context, c *console) error {
	meter := newMeter(c.err)
	result, huntErr := hunt.Run(ctx, hunt.Options{
		File: h.File, Save: h.Save, Faults: h.Faults, MaxSwitches: int(h.MaxSwitches), MaxTime: h.MaxTime, Progress: meter.showHunt,
		Client: func(ctx context.Context, url string) error {
			if meter.clear(); len(h.Client) == 0 {
				return byHand(ctx, c, url)
			}
			return h.runClient(ctx, c, url)
		},
	})
	if meter.clear(); huntErr != nil {
		result.Verdict, result.Reason = history.Broken, huntErr.Error()
	}
	for i := range result.Findings {
		result.Findings[i].Full = h.Full
	}
	c.status = exitStatus(result.Verdict)
	var err error
	switch {
	case h.JSON:
		err = c.printJSON(result)
	case huntErr == nil:
		_, err = io.WriteString(c.out, result.Text())
	}
	return errors.Join(huntErr, err, h.writeFiles(result.Suite(h.File)))
}

// runClient sends the client's output to stderr, since stdout is for the report.
func (h *huntCommand) runClient(ctx context.Context, c *console, url string) error {
	words := make([]string, len(h.Client))
	for i, word := range h.Client {
		words[i] = "'" + strings.ReplaceAll(word, "'", `'\''`) + "'"
	}
	client := shell.Command{Line: strings.Join(words, " "), Env: append(os.Environ(), "APP_URL="+url), Stdout: c.err, Stderr: c.err}
	if err := client.Run(ctx); err != nil {
		return fmt.Errorf("the client failed: %w", err)
	}
	return nil
}

func byHand(ctx context.Context, c *console, url string) error {
	fmt.Fprintf(c.err, "The app is at %s\nUse it there, and press Enter when you are done.\n", url)
	entered := make(chan error, 1)
	go func() {
		_, err := bufio.NewReader(os.Stdin).ReadString('\n')
		entered <- err
	}()
	select {
	case err := <-entered:
		if err != nil {
			return fmt.Errorf("there is no terminal to press Enter in, so name a client after --: %w", err)
		}
	case <-ctx.Done():
	}
	return nil
}
