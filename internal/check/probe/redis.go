package probe

import (
	"bufio"
	"cmp"
	"context"
	"encoding/csv"
	"encoding/json"
	"errors"
	"fmt"
	"net"
	"slices"
	"strconv"
	"strings"

	"github.com/gomodule/redigo/redis"
)

// maxRedisItems bounds the elements of all the arrays in a reply.
const maxRedisItems = 10_000

func compileRedis(p *Probe) (exchange, error) {
	if p.target.RawQuery != "" {
		return nil, errors.New("a Redis URL takes no parameters here: certificates go under tls, and the time limit is timeout")
	}
	var preamble [][]string
	switch password, has := p.target.User.Password(); {
	case p.target.User.Username() != "":
		preamble = append(preamble, []string{"AUTH", p.target.User.Username(), password})
	case has:
		preamble = append(preamble, []string{"AUTH", password})
	}
	if database := strings.Trim(p.target.Path, "/"); database != "" {
		if _, err := strconv.ParseUint(database, 10, 31); err != nil {
			return nil, errors.New("the path of a Redis URL is the number of a database, as in redis://host/0")
		}
		preamble = append(preamble, []string{"SELECT", database})
	}
	words := csv.NewReader(strings.NewReader(cmp.Or(strings.TrimSpace(p.service.Body), "PING")))
	words.Comma, words.TrimLeadingSpace = ' ', true
	command, err := words.ReadAll()
	if err != nil || len(command) != 1 {
		return nil, errors.New(`the body of a Redis check is one command, such as LLEN "my queue"`)
	}
	commands := slices.Concat(preamble, command)
	return func(ctx context.Context, a *attempt) error { return a.askRedis(ctx, commands) }, nil
}

// askRedis sends each command in turn. The body that conditions see is the last one's reply.
func (a *attempt) askRedis(ctx context.Context, commands [][]string) error {
	socket, stream, err := a.connectSecurelyIf(ctx, a.target.Scheme == "rediss")
	if err != nil {
		return err
	}
	defer socket.Close()
	conn := redis.NewConn(&redisReplies{Conn: stream, lines: bufio.NewReaderSize(stream, maxReply), allowance: &a.allowance}, 0, 0)
	var reply any
	for _, command := range commands {
		reply, err = conn.Do(command[0], redis.Args{}.AddFlat(command[1:])...)
		if refusal, ok := errors.AsType[redis.Error](err); ok {
			return fmt.Errorf("the server answered %w", refusal)
		} else if err != nil {
			return err
		}
	}
	switch value := plainReply(reply).(type) {
	case nil:
		a.facts.NoBody = "nil"
	case string:
		a.facts.Body = value
	default:
		text, err := json.Marshal(value)
		a.facts.Body = string(text)
		return err
	}
	return nil
}

// plainReply makes text of the bytes in a reply.
func plainReply(reply any) any {
	switch value := reply.(type) {
	case []byte:
		return string(value)
	case []any:
		for i := range value {
			value[i] = plainReply(value[i])
		}
	}
	return reply
}

// redisReplies looks at each length in a reply before the library does, which would
// allocate whatever the target announces.
type redisReplies struct {
	net.Conn
	lines     *bufio.Reader
	allowance *allowance
	// vetted is how many bytes may pass before the next line has to be looked at.
	vetted, bytes, items int
}

func (r *redisReplies) Read(p []byte) (int, error) {
	if r.vetted == 0 {
		if err := r.vetLine(); err != nil {
			return 0, err
		}
	}
	n, err := r.lines.Read(p[:min(len(p), r.vetted)])
	r.vetted -= n
	return n, err
}

func (r *redisReplies) vetLine() error {
	notRedis := errors.New("the target does not speak Redis's protocol")
	var line []byte
	for len(line) == 0 || line[len(line)-1] != '\n' {
		var err error
		line, err = r.lines.Peek(len(line) + 1)
		switch {
		case errors.Is(err, bufio.ErrBufferFull), len(line) > 0 && !strings.ContainsRune("+-:$*", rune(line[0])):
			return notRedis
		case err != nil:
			return err
		}
	}
	size := len(line)
	if line[0] == '$' || line[0] == '*' {
		count, err := strconv.ParseInt(strings.TrimSpace(string(line[1:])), 10, 32)
		switch {
		case err != nil:
			return notRedis
		case count >= 0 && line[0] == '$':
			size += int(count) + len("\r\n")
		case count >= 0:
			r.items += int(count)
		}
	}
	r.bytes += size
	if r.bytes > maxBody || r.items > maxRedisItems {
		return fmt.Errorf("the reply is larger than the limit of %d MiB or %d items", maxBody>>20, maxRedisItems)
	}
	r.vetted = size
	return r.allowance.use(size)
}

// connectSecurelyIf returns a connection to the target, and the stream to speak on: that
// itself, or TLS over it.
func (a *attempt) connectSecurelyIf(ctx context.Context, secure bool) (socket, stream net.Conn, err error) {
	socket, err = a.connect(ctx, a.address)
	if err != nil || !secure {
		return socket, socket, err
	}
	stream, err = a.secure(ctx, socket, a.tlsFor(hostOf(a.address)))
	if err != nil {
		_ = socket.Close()
	}
	return socket, stream, err
}
