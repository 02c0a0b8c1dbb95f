package probe

import (
	"bufio"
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
)

// maxBody bounds the body that conditions see, before and after decompression.
const maxBody = 4 << 20

var errBodyTooLarge = fmt.Errorf("the body is larger than the limit of %d MiB", maxBody>>20)

// readBody gives the conditions the response's body as text. One that is too large
// or cannot be decoded fails only the conditions that read it.
func (a *attempt) readBody(response *http.Response) error {
	raw, err := readLimited(response.Body)
	if err != nil && !errors.Is(err, errBodyTooLarge) {
		return err
	}
	if err == nil && raw != "" {
		a.facts.Body, err = decode(raw, response.Header)
	}
	if err != nil {
		a.facts.BodyMissing = err.Error()
	}
	return nil
}

func readLimited(r io.Reader) (string, error) {
	var text strings.Builder
	n, err := bufio.NewReader(io.LimitReader(r, maxBody+1)).WriteTo(&text)
	if n > maxBody {
		return "", errBodyTooLarge
	}
	return text.String(), err
}

func decode(body string, header http.Header) (string, error) {
	body, err := decompress(body, strings.ToLower(header.Get("Content-Encoding")))
	if err != nil {
		return "", fmt.Errorf("cannot decompress: %w", err)
	}
	if _, parameters, err := mime.ParseMediaType(header.Get("Content-Type")); err == nil {
		if encoding, name := charset.Lookup(parameters["charset"]); encoding != nil && name != "utf-8" {
			return encoding.NewDecoder().String(body)
		}
	}
	return body, nil
}

func decompress(body, encoding string) (string, error) {
	var plain io.Reader
	var err error
	switch packed := strings.NewReader(body); encoding {
	case "gzip", "x-gzip":
		plain, err = gzip.NewReader(packed)
	case "deflate":
		plain, err = zlib.NewReader(packed)
	case "br":
		plain = brotli.NewReader(packed)
	case "zstd":
		const window = 8 << 20 // The most that HTTP allows, by RFC 9659.
		var decoder *zstd.Decoder
		if decoder, err = zstd.NewReader(packed, zstd.WithDecoderConcurrency(1), zstd.WithDecoderMaxWindow(window)); err == nil {
			defer decoder.Close()
		}
		plain = decoder
	default:
		return body, nil
	}
	if err != nil {
		return "", err
	}
	return readLimited(plain)
}
