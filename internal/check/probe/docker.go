package probe

import (
	"cmp"
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"net"
	"net/http"
	"net/url"
	"regexp"
	"strings"
)

const dockerSocket = "/var/run/docker.sock"

var containerName = regexp.MustCompile(`^[a-zA-Z0-9][\w.-]*$`)

// container is the body that conditions see. The rest of Docker's answer has the
// container's environment, and so its secrets.
type container struct {
	Status   string `json:"status"`
	Health   string `json:"health"`
	ExitCode int    `json:"exitCode"`
	Restarts int    `json:"restarts"`
}

func compileDocker(p *Probe) (exchange, error) {
	query := p.target.Query()
	socket := cmp.Or(query.Get("socket"), dockerSocket)
	query.Del("socket")
	switch {
	case p.service.Meta.Restricted:
		return nil, errors.New("only an admin or the config file may add a docker check, or change one")
	case !containerName.MatchString(p.target.Host) || strings.Trim(p.target.Path, "/") != "" || p.target.User != nil || len(query) > 0:
		return nil, errors.New("write a container as docker://NAME, or docker://NAME?socket=/path/to/docker.sock")
	}
	daemon, err := url.Parse(socket)
	switch {
	case err == nil && (daemon.Scheme == "" || daemon.Scheme == "unix") && daemon.Host == "" && strings.HasPrefix(daemon.Path, "/"):
		return func(ctx context.Context, a *attempt) error {
			conn, err := new(net.Dialer).DialContext(ctx, "unix", daemon.Path)
			if err != nil {
				return &sideError{"Docker", err}
			}
			a.reached(conn.RemoteAddr())
			conn = closeWith(ctx, conn)
			defer conn.Close()
			return a.inspectContainer(ctx, conn)
		}, nil
	case err != nil || daemon.Hostname() == "" || daemon.User != nil || daemon.Scheme != "tcp" && daemon.Scheme != "https":
		return nil, errors.New("socket is an absolute path, tcp://host:port or https://host:port")
	}
	p.address, err = addressOf(daemon, map[string]string{"tcp": "2375", "https": "2376"}[daemon.Scheme])
	return func(ctx context.Context, a *attempt) error {
		socket, stream, err := a.connectSecurelyIf(ctx, daemon.Scheme == "https")
		if err != nil {
			return &sideError{"Docker", err}
		}
		defer socket.Close()
		return a.inspectContainer(ctx, stream)
	}, err
}

func (a *attempt) inspectContainer(ctx context.Context, conn net.Conn) error {
	request, err := http.NewRequestWithContext(ctx, http.MethodGet, "http://docker/containers/"+a.target.Host+"/json", http.NoBody)
	if err != nil {
		return err
	}
	request.Header.Set("User-Agent", userAgent)
	transport := &http.Transport{DisableKeepAlives: true, DialContext: func(context.Context, string, string) (net.Conn, error) { return conn, nil }}
	response, err := transport.RoundTrip(request)
	if err != nil {
		return err
	}
	defer response.Body.Close()
	text, err := a.readLimited(response.Body)
	if err != nil {
		return err
	}
	var answer struct {
		Message      string
		RestartCount int
		State        struct {
			Status   string
			ExitCode int
			Health   struct{ Status string }
		}
	}
	if json.Unmarshal([]byte(text), &answer) != nil || answer.State.Status == "" {
		return fmt.Errorf("the daemon answered %d: %s", response.StatusCode, cmp.Or(answer.Message, "no state of a container"))
	}
	state := answer.State
	body, err := json.Marshal(container{state.Status, cmp.Or(state.Health.Status, "none"), state.ExitCode, answer.RestartCount})
	a.facts.Body = string(body)
	return err
}

// containerTrouble is the reason for a container that fails the default conditions.
func containerTrouble(body string) string {
	var c container
	switch err := json.Unmarshal([]byte(body), &c); {
	case err != nil:
		return ""
	case c.Status == "running":
		return "the container is " + Printable(c.Health, maxValue)
	case c.Status == "exited":
		return fmt.Sprintf("the container has exited with status %d", c.ExitCode)
	default:
		return "the container is " + Printable(c.Status, maxValue) + ", not running"
	}
}
