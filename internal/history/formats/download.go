package formats

import (
	"context"
	"fmt"
	"log/slog"
	"net/http"
	"time"
)

// stallTimeout ends an export that its client has stopped reading, and frees its memory.
const stallTimeout = 30 * time.Second

// Download sends rows as a file named after the service. It returns an error only
// while nothing has been sent, so that the caller can still answer with one.
func Download(ctx context.Context, w http.ResponseWriter, log *slog.Logger, service string, format Format, rows Rows) error {
	w.Header().Set("Content-Type", format.ContentType())
	w.Header().Set("Content-Disposition", fmt.Sprintf(`attachment; filename="%s.%s"`, service, format))
	out := &patientWriter{w: w}
	err := Write(out, format, rows)
	switch {
	case err == nil:
	case !out.started:
		w.Header().Del("Content-Disposition")
	default:
		log.WarnContext(ctx, "an export ended early", "service", service, "error", err)
		// Only a broken connection tells the client that its 200 is not the whole file.
		panic(http.ErrAbortHandler)
	}
	return err
}

// patientWriter gives each write its own deadline, so a download may take any time
// as long as it moves.
type patientWriter struct {
	w       http.ResponseWriter
	started bool
}

func (p *patientWriter) Write(data []byte) (int, error) {
	if err := http.NewResponseController(p.w).SetWriteDeadline(time.Now().Add(stallTimeout)); err != nil {
		return 0, err
	}
	p.started = true
	return p.w.Write(data)
}
