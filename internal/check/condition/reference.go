package condition

import (
	"encoding/json"
	"errors"
	"fmt"
	"net/textproto"
	"regexp"
	"slices"
	"strconv"
	"strings"

	"golang.org/x/net/http/httpguts"
)

// reference is a placeholder with its path, perhaps inside len() or has().
type reference struct {
	placeholder Placeholder
	function    string
	path        path
}

var placeholderForm = regexp.MustCompile(`^\[[A-Za-z][A-Za-z_ -]*\]`)

// parseReference returns nil, and no error, for text that is no reference.
func parseReference(text string) (*reference, error) {
	var r reference
	for _, function := range []string{"len", "has"} {
		if argument, ok := call(function, text); ok {
			r.function, text = function, strings.TrimSpace(argument)
			break
		}
	}
	name := placeholderForm.FindString(text)
	if name == "" {
		if r.function != "" {
			return nil, fmt.Errorf("%s() takes a placeholder, as in %[1]s([BODY].items)", r.function)
		}
		return nil, nil
	}
	index := slices.Index(placeholderNames[:], strings.ToUpper(name))
	if index < 0 {
		return nil, fmt.Errorf("%s is not a placeholder: use one of %s, or put quotes around text", name, everyPlaceholder)
	}
	r.placeholder = 1 << index
	rest := text[len(name):]
	if r.placeholder&(Body|Header) == 0 {
		if rest != "" {
			return nil, fmt.Errorf("%s takes no path, but %q follows it", r.placeholder, rest)
		}
		if r.function != "" {
			return nil, fmt.Errorf("%s() works on [BODY] and [HEADER], not on %s", r.function, r.placeholder)
		}
		return &r, nil
	}
	var err error
	r.path, err = parsePath(rest)
	if err != nil {
		return nil, fmt.Errorf("bad path after %s: %w", r.placeholder, err)
	}
	if r.placeholder == Header {
		if len(r.path) != 1 || !httpguts.ValidHeaderFieldName(r.path[0].key) {
			return nil, errors.New("[HEADER] needs the name of one header, as in [HEADER].content-type")
		}
		r.path[0].key = textproto.CanonicalMIMEHeaderKey(r.path[0].key)
	}
	return &r, nil
}

func (r *reference) isNumber() bool { return r.function == "len" || r.placeholder&(Status|timed) != 0 }

func (r *reference) isBoolean() bool { return r.function == "has" || r.placeholder == Connected }

func (r *reference) read(facts *Facts) value {
	// What was never read is neither there nor known to be missing, so has() fails too.
	switch {
	case !facts.Answered && r.placeholder&(Connected|ResponseTime|IP) == 0:
		return missing("no answer")
	case facts.BodyMissing != "" && r.placeholder == Body:
		return missing(facts.BodyMissing)
	}
	v := r.lookUp(facts)
	there := v.kind != absent && v.kind != null
	switch {
	case r.function == "has":
		return value{text: strconv.FormatBool(there && (r.path != nil || v.text != ""))}
	case r.function == "len" && there:
		var elements []ignored
		if (v.kind == array || r.path == nil && strings.HasPrefix(v.text, "[")) && json.Unmarshal([]byte(v.text), &elements) == nil {
			return integer(int64(len(elements)))
		}
		return integer(int64(len(v.text)))
	default:
		return v
	}
}

// ignored decodes from any JSON value and takes no memory.
type ignored struct{}

func (ignored) UnmarshalJSON([]byte) error { return nil }

func (r *reference) lookUp(facts *Facts) value {
	switch r.placeholder {
	case Status:
		return integer(int64(facts.Status))
	case ResponseTime:
		return integer(facts.ResponseTime.Milliseconds())
	case Connected:
		return value{text: strconv.FormatBool(facts.Connected)}
	case IP:
		if !facts.IP.IsValid() {
			return missing("no address")
		}
		return value{text: facts.IP.Unmap().String()}
	case DNSRcode:
		return value{text: facts.DNSRcode}
	case CertificateExpiration:
		return facts.Certificate.value("no certificate")
	case DomainExpiration:
		return facts.Domain.value("not looked up")
	case Header:
		lines, ok := facts.Header[r.path[0].key]
		if !ok {
			return missing("missing")
		}
		return value{text: strings.Join(lines, ", ")}
	default:
		body := strings.TrimSpace(facts.Body)
		if r.path == nil {
			return value{text: body, parts: facts.Records}
		}
		return r.path.find([]byte(body))
	}
}
