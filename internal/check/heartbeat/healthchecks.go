package heartbeat

import (
	"crypto/sha256"
	"io"
	"net/http"
	"regexp"
	"slices"
	"strconv"
	"strings"

	"github.com/tocsin/tocsin/internal/monitor"
)

// Our own ping routes are those of Healthchecks, so that its clients work as they are.

const uuid = `[[:xdigit:]]{8}(-[[:xdigit:]]{4}){3}-[[:xdigit:]]{12}`

var (
	runID = regexp.MustCompile(`^` + uuid + `$`)
	// hostedPath is a ping's path at hc-ping.com: a check's UUID, or a ping key and a slug.
	hostedPath = regexp.MustCompile(`^/(` + uuid + `(/|$)|[\w-]{22}/.)`)
)

// WithHostedPaths takes the paths of Healthchecks' hosted service, which have no /ping
// before them, to the routes that Mount has added to next.
func WithHostedPaths(next http.Handler) http.Handler {
	return http.HandlerFunc(func(out http.ResponseWriter, request *http.Request) {
		if hostedPath.MatchString(request.URL.Path) {
			request = request.Clone(request.Context())
			request.URL.Path, request.URL.RawPath = "/ping"+request.URL.Path, ""
		}
		next.ServeHTTP(out, request)
	})
}

func readPing(request *http.Request, d *directory) (*monitor.Service, ping, error) {
	query := request.URL.Query()
	p := ping{run: strings.ToLower(query.Get("rid")), duration: monitor.NoDuration}
	svc, word, err := d.pinged(request.PathValue("token"), strings.TrimSuffix(request.PathValue("signal"), "/"))
	if err != nil {
		return nil, p, err
	}
	if query.Has("rid") && !runID.MatchString(p.run) {
		return nil, p, &refusal{http.StatusBadRequest, "rid is a UUID, such as 728b3763-ea80-4113-9fc0-f49b3adf226a"}
	}
	// Windows has exit statuses above 255, and below 0.
	exit, notStatus := strconv.ParseInt(word, 10, 64)
	switch {
	case word == "alertmanager":
		p.webhook, err = readWebhook(request)
		return svc, p, err
	case word == "start":
		p.signal = monitor.SignalStart
	case word == "log":
		p.signal = monitor.SignalLog
	case word == "", notStatus == nil && exit == 0:
		p.signal = monitor.SignalSuccess
	case word == "fail", notStatus == nil:
		p.signal = monitor.SignalFailure
	default:
		return nil, p, &refusal{http.StatusNotFound, "after the token comes nothing, /start, /log, /fail, an exit status or /alertmanager"}
	}
	p.message, p.output = readBody(request.Body, svc)
	if notStatus == nil {
		p.message = exitMessage(exit, p.output)
	}
	return svc, p, nil
}

// exitMessage has the last lines of the output, where a program says why it gives up.
func exitMessage(exit int64, output string) string {
	status := "exit status " + strconv.FormatInt(exit, 10)
	end := lastBytes(output, maxMessage-len(status)-len(": "))
	if _, lines, several := strings.Cut(end, "\n"); several && len(end) < len(output) {
		end = lines
	}
	return strings.TrimSuffix(status+": "+strings.TrimSpace(end), ": ")
}

// pinged finds the job of a token, or of a ping key and the slug that begins the rest of the path.
func (d *directory) pinged(key, path string) (svc *monitor.Service, rest string, err error) {
	keyed := d.byPingKey[sha256.Sum256([]byte(key))]
	if len(keyed) == 0 || len(d.withToken(key)) > 0 {
		svc, err = d.only(key)
		return svc, path, err
	}
	slug, rest, _ := strings.Cut(path, "/")
	if slug != strings.ToLower(slug) {
		return nil, "", &refusal{http.StatusBadRequest, "a slug is in lower case"}
	}
	for _, name := range [...]string{monitor.SlugAlias(slug), slug} {
		if i := slices.IndexFunc(d.byKey[name], func(svc *monitor.Service) bool { return slices.Contains(keyed, svc) }); i >= 0 {
			return d.byKey[name][i], rest, nil
		}
	}
	return nil, "", &refusal{http.StatusNotFound, "no heartbeat with this ping key has this name, and a ping makes none"}
}

func answerPing(out http.ResponseWriter, refused *refusal) {
	out.Header().Set("Access-Control-Allow-Origin", "*")
	out.Header().Set("Ping-Body-Limit", strconv.Itoa(monitor.MaxOutput))
	if refused != nil {
		http.Error(out, refused.text, refused.code)
		return
	}
	_, _ = io.WriteString(out, "OK") // The job may have hung up.
}
