package probe

import (
	"bufio"
	"bytes"
	"compress/flate"
	"compress/gzip"
	"compress/zlib"
	"errors"
	"fmt"
	"io"
	"net/http"
	"regexp"
	"strings"
	"unicode/utf8"

	"github.com/andybalholm/brotli"
	"github.com/klauspost/compress/zstd"
	"golang.org/x/net/html/charset"

	"github.com/tocsin/tocsin/internal/textfile"
)

// maxBody bounds the body that conditions see, before and after decompression.
const maxBody = 4 << 20

var errBodyTooLarge = fmt.Errorf("the body is larger than the limit of %d MiB", maxBody>>20)

// readBody gives the conditions the response's body as text. One that is too large
// or cannot be decoded fails only the conditions that read it.
func (a *attempt) readBody(response *http.Response) error {
	raw, err := a.readLimited(response.Body)
	if err != nil && response.Header["Content-Encoding"] == nil {
		a.partialBody = raw
	}
	if err != nil && !errors.Is(err, errBodyTooLarge) {
		return err
	}
	if err == nil && raw != "" {
		a.facts.Body, err = a.decode(raw, response.Header)
	}
	if errors.Is(err, errNoRoom) {
		return err
	}
	if err != nil {
		a.facts.BodyMissing = err.Error()
	}
	return nil
}

// readLimited returns the start of the text along with an error.
func (a *attempt) readLimited(r io.Reader) (string, error) {
	text, err := io.ReadAll(charged{io.LimitReader(r, maxBody+1), &a.allowance})
	if len(text) > maxBody && !errors.Is(err, errNoRoom) {
		return string(text[:freeBody]), errBodyTooLarge
	}
	return string(text), err
}

func (a *attempt) decode(body string, header http.Header) (string, error) {
	if header["Content-Encoding"] != nil {
		plain, release, err := decompressor(strings.NewReader(body), header)
		if err == nil {
			defer release()
			a.onCore(func() { body, err = a.readLimited(plain) })
		}
		if err != nil {
			return "", fmt.Errorf("cannot decompress: %w", err)
		}
	}
	return asText(body, header)
}

// decompressor undoes a response's Content-Encoding. One that it does not know, such as
// "none" or "utf-8", is taken for a mistake.
func decompressor(packed io.Reader, header http.Header) (plain io.Reader, release func(), err error) {
	switch strings.ToLower(header.Get("Content-Encoding")) {
	case "gzip", "x-gzip":
		unzipped, err := gzip.NewReader(packed)
		if err != nil {
			return nil, nil, err
		}
		unzipped.Multistream(false) // As curl and browsers do, it passes over what follows.
		return unzipped, func() {}, nil
	case "deflate":
		// Some servers leave out zlib's wrapper, whose first byte ends in this method.
		const method = 8
		buffered := bufio.NewReader(packed)
		if first, err := buffered.Peek(1); err == nil && first[0]&0xf != method {
			return flate.NewReader(buffered), func() {}, nil
		}
		plain, err = zlib.NewReader(buffered)
		return plain, func() {}, err
	case "br":
		return brotli.NewReader(packed), func() {}, nil
	case "zstd":
		const window = 8 << 20 // The most that HTTP allows, by RFC 9659.
		decoder, err := zstd.NewReader(packed, zstd.WithDecoderConcurrency(1), zstd.WithDecoderMaxWindow(window))
		if err != nil {
			return nil, nil, err
		}
		return decoder, decoder.Close, nil
	default:
		return packed, func() {}, nil
	}
}

var xmlEncoding = regexp.MustCompile(`^<\?xml[^>]{0,100}\sencoding=["']([\w.:-]+)`)

// asText decodes a body by its byte order mark, its Content-Type, or what it says of itself.
func asText(body string, header http.Header) (string, error) {
	contentType := strings.ToLower(header.Get("Content-Type"))
	if utf8.ValidString(body) && (strings.Contains(contentType, "utf-8") || !strings.Contains(contentType, "charset")) {
		return strings.TrimPrefix(body, "\ufeff"), nil
	}
	if declared := xmlEncoding.FindStringSubmatch(body); declared != nil && !strings.Contains(contentType, "charset") {
		contentType = "text/xml; charset=" + declared[1]
	}
	raw := []byte(body)
	encoding, _, _ := charset.DetermineEncoding(raw, contentType)
	text, err := io.ReadAll(textfile.NewReader(bytes.NewReader(raw), encoding))
	return string(text), err
}
