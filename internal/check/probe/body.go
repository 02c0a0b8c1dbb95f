package probe

import (
	"compress/gzip"
	"compress/zlib"
	"errors"
	"fmt"
	"io"
	"mime"
	"net/http"
	"strings"

	"github.com/andybalholm/brotli"
	"github.com/klauspost/compress/zstd"
	"golang.org/x/net/html/charset"
	"golang.org/x/text/encoding"

	"github.com/tocsin/tocsin/internal/textfile"
)

// maxBody bounds the body that conditions see, before and after decompression.
const maxBody = 4 << 20

var errBodyTooLarge = fmt.Errorf("the body is larger than the limit of %d MiB", maxBody>>20)

// readBody gives the conditions the response's body as text. One that is too large
// or cannot be decoded fails only the conditions that read it.
func (a *attempt) readBody(response *http.Response) error {
	raw, err := a.readLimited(response.Body)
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

func (a *attempt) readLimited(r io.Reader) (string, error) {
	text, err := io.ReadAll(charged{io.LimitReader(r, maxBody+1), &a.allowance})
	if len(text) > maxBody && !errors.Is(err, errNoRoom) {
		return "", errBodyTooLarge
	}
	return string(text), err
}

func (a *attempt) decode(body string, header http.Header) (string, error) {
	body, err := a.decompress(body, strings.ToLower(header.Get("Content-Encoding")))
	if err != nil {
		return "", fmt.Errorf("cannot decompress: %w", err)
	}
	var declared encoding.Encoding
	if _, parameters, err := mime.ParseMediaType(header.Get("Content-Type")); err == nil {
		if found, name := charset.Lookup(parameters["charset"]); name != "utf-8" {
			declared = found
		}
	}
	var text strings.Builder
	text.Grow(len(body))
	_, err = io.CopyBuffer(&text, textfile.NewReader(strings.NewReader(body), declared), make([]byte, min(len(body)+1, freeBody)))
	return text.String(), err
}

func (a *attempt) decompress(body, method string) (string, error) {
	var plain io.Reader
	var err error
	switch packed := strings.NewReader(body); method {
	case "gzip", "x-gzip":
		plain, err = gzip.NewReader(packed)
	case "deflate":
		plain, err = zlib.NewReader(packed)
	case "br":
		plain = brotli.NewReader(packed)
	case "zstd":
		const window = 8 << 20 // The most that HTTP allows, by RFC 9659.
		var decoder *zstd.Decoder
		decoder, err = zstd.NewReader(packed, zstd.WithDecoderConcurrency(1), zstd.WithDecoderMaxWindow(window))
		if err == nil {
			defer decoder.Close()
		}
		plain = decoder
	default:
		return body, nil
	}
	if err != nil {
		return "", err
	}
	a.onCore(func() { body, err = a.readLimited(plain) })
	return body, err
}
