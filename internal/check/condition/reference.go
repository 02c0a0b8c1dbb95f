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

// reference is a placeholder with its path, perhaps inside len(), has() or compact().
type reference struct {
	placeholder Placeholder
	function    string
	path        path
	// optional is set by a ? after the path.
	optional bool
}

var placeholderForm = regexp.MustCompile(`^\[[A-Za-z][A-Za-z_ -]*\]`)

// parseReference returns nil, and no error, for text that is no reference.
func parseReference(text string) (*reference, error) {
	var r reference
	for _, function := range []string{"len", "has", "compact"} {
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
	if r.function == "compact" && (r.placeholder != Body || rest != "") {
		return nil, errors.New("compact() takes the whole body, as in compact([BODY])")
	}
	if r.placeholder&(Body|Header|Store) == 0 {
		if rest != "" {
			return nil, fmt.Errorf("%s takes no path, but %q follows it", r.placeholder, rest)
		}
		if r.function != "" {
			return nil, fmt.Errorf("%s() works on [BODY] and [HEADER], not on %s", r.function, r.placeholder)
		}
		return &r, nil
	}
	rest, r.optional = strings.CutSuffix(rest, "?")
	if r.optional && rest == "" {
		return nil, errors.New("? goes after a path, as in [BODY].health?")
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
	if r.placeholder == Store && (len(r.path) != 1 || CheckStoredName(r.path[0].key) != nil) {
		return nil, errors.New("[STORE] needs the name of one stored value, as in [STORE].token")
	}
	return &r, nil
}

func (r *reference) isNumber() bool { return r.function == "len" || r.placeholder&(Status|timed) != 0 }

func (r *reference) isBoolean() bool { return r.function == "has" || r.placeholder == Connected }

func (r *reference) read(facts *Facts) value {
	// What was never read is neither there nor known to be missing, so has() fails too.
	switch {
	case !facts.Answered && r.placeholder&(Connected|ResponseTime|IP) == 0:
		return unreadable("no answer")
	case facts.BodyMissing != "" && r.placeholder == Body:
		return unreadable(facts.BodyMissing)
	}
	v := r.lookUp(facts)
	switch {
	case r.function == "", v.unread && v.text != notJSON:
		return v
	case r.function == "has":
		there := v.isThere() || slices.ContainsFunc(v.each, value.isThere)
		return value{text: strconv.FormatBool(there && (r.path != nil || v.text != ""))}
	case r.function == "compact":
		v.text = compactBody(v.text)
		return v
	case v.filtered && v.kind == absent:
		return integer(0)
	case v.filtered:
		return integer(int64(max(1, len(v.each))))
	default:
		for i := range v.each {
			v.each[i] = r.lengthOf(v.each[i])
		}
		length := r.lengthOf(v)
		length.each = v.each
		return length
	}
}

func (r *reference) lengthOf(v value) value {
	if !v.isThere() {
		return v
	}
	var elements []ignored
	if (v.kind == array || r.path == nil && strings.HasPrefix(v.text, "[")) && json.Unmarshal([]byte(v.text), &elements) == nil {
		return integer(int64(len(elements)))
	}
	return integer(int64(len(v.text)))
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
	case Store:
		text, ok := facts.Stored[r.path[0].key]
		if !ok {
			return unreadable("not stored")
		}
		return value{text: text, shown: "stored"}
	case Header:
		lines, ok := facts.Header[r.path[0].key]
		if !ok {
			return missing("missing")
		}
		return value{text: strings.Join(lines, ", ")}
	default:
		body := strings.TrimSpace(facts.Body)
		switch {
		case facts.NoBody != "":
			return missing(facts.NoBody)
		case r.path == nil:
			return value{text: body, parts: facts.Records}
		default:
			return r.path.find([]byte(body), facts.Done)
		}
	}
}
