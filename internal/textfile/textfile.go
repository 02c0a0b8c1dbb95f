// Package textfile reads text as users save it. It is the one place that knows of byte order marks.
package textfile

import (
	"cmp"
	"fmt"
	"io"
	"os"
	"strings"

	"golang.org/x/text/encoding"
	"golang.org/x/text/encoding/unicode"
	"golang.org/x/text/transform"
)

// NewReader gives the text of r as UTF-8. A byte order mark says what it is written in,
// and without one that is the fallback, or UTF-8 if that is nil.
func NewReader(r io.Reader, fallback encoding.Encoding) io.Reader {
	return transform.NewReader(r, unicode.BOMOverride(cmp.Or(fallback, encoding.Nop).NewDecoder()))
}

// Decode is NewReader for text that is at hand.
func Decode(data []byte) ([]byte, error) {
	text, _, err := transform.Bytes(unicode.BOMOverride(transform.Nop), data)
	return text, err
}

// Read returns the text of a file of at most limit MiB. It honours a byte
// order mark and turns Windows line ends into plain ones.
func Read(path string, limit int) (string, error) {
	file, err := os.Open(path)
	if err != nil {
		return "", err
	}
	defer file.Close()
	text, err := io.ReadAll(io.LimitReader(NewReader(file, nil), int64(limit)<<20+1))
	if err != nil {
		return "", err
	}
	if len(text) > limit<<20 {
		return "", fmt.Errorf("%s is larger than the limit of %d MiB", path, limit)
	}
	return strings.ReplaceAll(string(text), "\r\n", "\n"), nil
}
