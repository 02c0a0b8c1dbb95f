package probe

import (
	"cmp"
	"context"
	"encoding/binary"
	"errors"
	"fmt"
	"io"
	"net/http"
	"net/url"
	"strconv"
	"strings"

	"google.golang.org/protobuf/encoding/protowire"
)

// compileGRPC prepares a call of grpc.health.v1.Health/Check for the service that
// the URL's path names. The call is one HTTP/2 request with one field each way, so
// it goes the way of every other request, with their policy, proxy and credentials.
func compileGRPC(p *Probe) (exchange, error) {
	method := &url.URL{Scheme: "http", User: p.target.User, Host: p.address, Path: "/grpc.health.v1.Health/Check"}
	if p.target.Scheme == "grpcs" {
		method.Scheme = "https"
	}
	message := protowire.AppendString(protowire.AppendTag(nil, 1, protowire.BytesType), strings.TrimPrefix(p.target.Path, "/"))
	frame := string(append(binary.BigEndian.AppendUint32([]byte{0}, uint32(len(message))), message...))

	return func(ctx context.Context, a *attempt) error {
		request, err := a.newRequest(ctx, http.MethodPost, method, frame)
		if err != nil {
			return err
		}
		request.Header.Set("Content-Type", "application/grpc")
		request.Header.Set("Te", "trailers")
		response, err := a.roundTrip(request)
		if err != nil {
			return err
		}
		defer response.Body.Close()
		a.noteCertificate(method.Hostname(), response.TLS)
		a.facts.Header = response.Header
		status, err := a.readHealth(response)
		a.facts.Body = `{"status":"` + status + `"}`
		return err
	}, nil
}

func (a *attempt) readHealth(response *http.Response) (string, error) {
	if response.StatusCode != http.StatusOK || !strings.HasPrefix(response.Header.Get("Content-Type"), "application/grpc") {
		a.noteResponse(response)
		return "", fmt.Errorf("the target answered HTTP %d, not gRPC", response.StatusCode)
	}
	a.enter(reading)
	frame, err := io.ReadAll(io.LimitReader(response.Body, maxReply))
	if err != nil {
		return "", err
	}
	// A call that fails at once puts its trailers among the headers.
	field := func(name string) string { return cmp.Or(response.Trailer.Get(name), response.Header.Get(name)) }
	switch code := field("Grpc-Status"); code {
	case "0":
		return servingStatus(frame)
	case "":
		return "", errNotHealth
	case "5":
		return "SERVICE_UNKNOWN", nil
	case "12":
		return "", errors.New("the target does not implement grpc.health.v1.Health")
	default:
		if code == "16" && a.token != nil {
			a.token.forget()
		}
		message, _ := url.PathUnescape(field("Grpc-Message")) // One that is badly escaped is shown as it came.
		return "", fmt.Errorf("the health call failed with gRPC status %s: %s", code, cmp.Or(message, field("Grpc-Message")))
	}
}

var errNotHealth = errors.New("the target's answer is not that of a gRPC health service")

// servingStatus decodes a framed HealthCheckResponse.
func servingStatus(frame []byte) (string, error) {
	const prefix = 5 // A flag for compression, and a length.
	if len(frame) < prefix || frame[0] != 0 {
		return "", errNotHealth
	}
	var status uint64
	for message := frame[prefix:]; len(message) > 0; {
		number, wireType, length := protowire.ConsumeField(message)
		if length < 0 {
			return "", errNotHealth
		}
		if number == 1 && wireType == protowire.VarintType {
			status, _ = protowire.ConsumeVarint(message[1:])
		}
		message = message[length:]
	}
	if names := []string{"UNKNOWN", "SERVING", "NOT_SERVING", "SERVICE_UNKNOWN"}; status < uint64(len(names)) {
		return names[status], nil
	}
	return strconv.FormatUint(status, 10), nil
}
