package probe

import (
	"context"
	"errors"
	"fmt"
	"io"
	"net/http"
	"strings"

	"github.com/coder/websocket"

	"github.com/tocsin/tocsin/internal/check/condition"
)

func compileWebSocket(*Probe) (exchange, error) { return exchangeWebSocket, nil }

// exchangeWebSocket completes the handshake. With a body to send, or a condition
// on the reply, it also waits for one message.
func exchangeWebSocket(ctx context.Context, a *attempt) error {
	template, err := a.newRequest(ctx, http.MethodGet, a.target, "")
	if err != nil {
		return err
	}
	var socket io.Closer
	upgrade := func(request *http.Request) (*http.Response, error) {
		response, err := a.follow(request)
		if err != nil {
			return nil, err
		}
		socket = response.Body
		if response.StatusCode != http.StatusSwitchingProtocols {
			a.noteResponse(response)
			return nil, errors.Join(fmt.Errorf("the target answered %d instead of switching to WebSocket", response.StatusCode), socket.Close())
		}
		a.facts.Status, a.facts.Header = response.StatusCode, response.Header
		return response, nil
	}
	conn, _, err := websocket.Dial(ctx, a.target.String(), &websocket.DialOptions{ //nolint:bodyclose // The body is conn.
		HTTPClient:   &http.Client{Transport: roundTripper(upgrade)},
		HTTPHeader:   template.Header,
		Host:         template.Host,
		Subprotocols: strings.FieldsFunc(template.Header.Get("Sec-WebSocket-Protocol"), func(r rune) bool { return r == ',' || r == ' ' }),
	})
	if err != nil {
		return withoutDetail(err)
	}
	defer part(socket, func() {
		a.stopClock()
		_ = conn.Close(websocket.StatusNormalClosure, "")
	})

	if a.service.Body != "" {
		if err := conn.Write(ctx, websocket.MessageText, []byte(a.service.Body)); err != nil {
			return err
		}
	} else if a.needs&condition.Body == 0 {
		return nil
	}
	conn.SetReadLimit(-1) // readLimited has the limit.
	_, message, err := conn.Reader(ctx)
	if err != nil {
		return err
	}
	a.enter(reading)
	a.facts.Body, err = a.readLimited(message)
	if errors.Is(err, errBodyTooLarge) {
		a.partialBody, a.facts.Body, a.facts.BodyMissing, err = a.facts.Body, "", err.Error(), nil
	}
	return err
}
