package live

import (
	"errors"
	"log/slog"
	"testing"
	"testing/synctest"
	"time"

	"github.com/tocsin/tocsin/internal/config"
)

func TestInstancesThatDifferForLongerThanADeployAreAFault(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		y := &Syncer{Source: NewSource(&config.Config{}, slog.New(slog.DiscardHandler), nil), agreedAt: time.Now()}
		for _, step := range []struct {
			wait   time.Duration
			agreed bool
			want   error
		}{{differFor, false, nil}, {time.Second, false, errDiffers}, {time.Second, true, nil}, {time.Second, false, nil}} {
			time.Sleep(step.wait)
			y.noteAgreement(step.agreed)
			if got := y.Source.Err(); !errors.Is(got, step.want) {
				t.Errorf("%+v: got %v", step, got)
			}
		}
	})
}
