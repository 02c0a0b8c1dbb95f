package config

import (
	"bytes"
	"errors"
	"fmt"
	"image"
	_ "image/gif" // These are the formats of a logo.
	_ "image/jpeg"
	_ "image/png"
	"path/filepath"
	"strings"

	"github.com/tocsin/tocsin/internal/monitor"
	"github.com/tocsin/tocsin/internal/yamltree"
)

const (
	maxLogoBytes  = 256 << 10
	maxLogoPixels = 4096
)

// NewLogo makes a logo of a file's content. Only raster images pass, since an SVG can hold script.
func NewLogo(content []byte) (monitor.Logo, error) {
	size, format, err := image.DecodeConfig(bytes.NewReader(content))
	switch {
	case len(content) > maxLogoBytes:
		return "", fmt.Errorf("a logo has at most %d KiB", maxLogoBytes>>10)
	case err != nil:
		return "", errors.New("a logo is a PNG, JPEG or GIF image")
	case max(size.Width, size.Height) > maxLogoPixels:
		return "", fmt.Errorf("a logo is at most %d pixels wide and high", maxLogoPixels)
	default:
		return monitor.LogoOf("image/"+format, content), nil
	}
}

func checkLogo(logo monitor.Logo) error {
	if logo == "" {
		return nil
	}
	mediaType, content := logo.Decode()
	if content == nil {
		return errors.New("give the image as data:image/png;base64,…")
	}
	sound, err := NewLogo(content)
	if actual, _ := sound.Decode(); err == nil && actual != mediaType {
		return fmt.Errorf("the image's type is %s", actual)
	}
	return err
}

// readLogo replaces the logo's path with its image, so that the database has it for every instance.
func (l *loader) readLogo(at place, page *monitor.StatusPage) {
	n, path := yamltree.Find(at.Node, "logo").Value, string(page.Logo)
	if n == nil || l.failed[n] || path == "" || strings.HasPrefix(path, "data:") {
		return
	}
	page.Logo = ""
	if l.offline {
		return
	}
	if !filepath.IsAbs(path) {
		path = filepath.Join(filepath.Dir(at.file), path)
	}
	l.config.origin.add(path)
	content, err := yamltree.ReadFile(path, yamltree.MaxBytes)
	if err == nil {
		page.Logo, err = NewLogo(content)
	}
	if err != nil {
		l.fail(n, "logo", err)
	}
}
