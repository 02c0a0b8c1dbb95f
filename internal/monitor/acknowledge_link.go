package monitor

import (
	"crypto/hmac"
	"crypto/sha256"
	"fmt"
	"regexp"
	"strconv"
)

// LinkKey signs the links that work without a sign-in. Each database has its own.
type LinkKey []byte

// Sign returns the signature of a text, in hexadecimal.
func (k LinkKey) Sign(text string) string {
	mac := hmac.New(sha256.New, k)
	mac.Write([]byte(text))
	return fmt.Sprintf("%.16x", mac.Sum(nil))
}

// AcknowledgePath is that of the link, before its token.
const AcknowledgePath = "/acknowledge/"

// AcknowledgeToken lets whoever reads a channel acknowledge one incident.
func (k LinkKey) AcknowledgeToken(incident int64, channel string) string {
	claim := fmt.Sprint(incident, ".", channel)
	return claim + "." + k.Sign(AcknowledgePath+claim)
}

// AcknowledgeTokenForm matches a token, and one whose end has been cut off.
var AcknowledgeTokenForm = regexp.MustCompile(`(\d+)\.([a-z0-9_-]+)\.[0-9a-f]{12,}`)

// ReadAcknowledgeToken returns what a token was made for. ok is false for one that was altered.
func (k LinkKey) ReadAcknowledgeToken(token string) (incident int64, channel string, ok bool) {
	parts := AcknowledgeTokenForm.FindStringSubmatch(token)
	if parts == nil || len(k) == 0 {
		return 0, "", false
	}
	incident, err := strconv.ParseInt(parts[1], 10, 64)
	return incident, parts[2], err == nil && hmac.Equal([]byte(token), []byte(k.AcknowledgeToken(incident, parts[2])))
}
