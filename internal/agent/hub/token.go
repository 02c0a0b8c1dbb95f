package hub

import (
	"context"
	"crypto/rand"
	"crypto/sha256"
	"encoding/hex"
	"fmt"
	"strings"
	"time"
	"unicode"
	"unicode/utf8"

	"github.com/tocsin/tocsin/internal/agent/protocol"
	"github.com/tocsin/tocsin/internal/store"
)

const maxLabel = 100

// Grant asks for an agent's token.
type Grant struct {
	Location string
	// Label reminds people where the token is used.
	Label string
	By    store.Issuer
}

// Check says what is wrong with the grant, and under which key.
func (g Grant) Check() (key string, err error) {
	if !utf8.ValidString(g.Label) || utf8.RuneCountInString(g.Label) > maxLabel || strings.ContainsFunc(g.Label, unicode.IsControl) {
		return "label", fmt.Errorf("a label is one line of at most %d characters", maxLabel)
	}
	return "location", protocol.CheckLocation(g.Location)
}

// IssueToken makes a token and records it. The text itself is not kept.
func IssueToken(ctx context.Context, st *store.Store, g Grant) (text string, record store.AgentToken, err error) {
	if _, err := g.Check(); err != nil {
		return "", record, err
	}
	text = protocol.NewToken(g.Location)
	record = store.AgentToken{ID: strings.ToLower(rand.Text()), Location: g.Location, Label: g.Label, IssuedBy: g.By.Subject, IssuedAt: time.Now()}
	if err := st.AddAgentToken(ctx, g.By, record, digestOf(text)); err != nil {
		return "", record, fmt.Errorf("recording the token: %w", err)
	}
	return text, record, nil
}

func digestOf(token string) string {
	sum := sha256.Sum256([]byte(token))
	return hex.EncodeToString(sum[:])
}
