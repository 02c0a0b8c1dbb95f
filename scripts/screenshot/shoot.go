package main

import (
	"bytes"
	"context"
	"fmt"
	"image"
	"image/color"
	"image/png"
	"maps"
	"os"
	"path/filepath"
	"slices"

	"github.com/chromedp/cdproto/emulation"
	"github.com/chromedp/chromedp"

	"github.com/tocsin/tocsin/internal/testkit/browsertest"
)

func shoot(ctx context.Context, site, signInLink, folder string) error {
	ctx, stopBrowser := chromedp.NewExecAllocator(ctx, append(browsertest.Options(), chromedp.Flag("disable-lcd-text", true))...)
	defer stopBrowser()
	ctx, closeTab := chromedp.NewContext(ctx)
	defer closeTab()
	if err := chromedp.Do(ctx, chromedp.Navigate(signInLink)); err != nil {
		return err
	}
	for _, shot := range []struct {
		file, route, scheme string
		width, height       int64
	}{
		{"dashboard.png", "/", "light", 1200, 850},
		{"service.png", "/services/api", "dark", 1200, 850},
		{"status.png", "/status", "light", 900, 1000},
	} {
		scheme := emulation.SetEmulatedMediaParams{Features: []*emulation.MediaFeature{{Name: "prefers-color-scheme", Value: shot.scheme}}}
		if _, err := chromedp.Call(ctx, emulation.SetEmulatedMedia, scheme); err != nil {
			return err
		}
		if err := chromedp.Do(ctx, chromedp.EmulateViewport(shot.width, shot.height, chromedp.EmulateScale(2)), chromedp.Navigate(site+shot.route)); err != nil {
			return err
		}
		picture, err := chromedp.Run(ctx, chromedp.CaptureScreenshot())
		if err != nil {
			return err
		}
		if err := save(filepath.Join(folder, shot.file), picture); err != nil {
			return err
		}
	}
	return nil
}

// save writes a picture in its 256 commonest colours, which a page hardly exceeds
// and which take a third of the space.
func save(path string, picture []byte) error {
	full, err := png.Decode(bytes.NewReader(picture))
	if err != nil {
		return err
	}
	size, counts := full.Bounds().Size(), map[color.Color]int{}
	for i := range size.X * size.Y {
		counts[full.At(i%size.X, i/size.X)]++
	}
	colours := slices.SortedFunc(maps.Keys(counts), func(a, b color.Color) int { return counts[b] - counts[a] })
	small, nearest := image.NewPaletted(full.Bounds(), colours[:min(256, len(colours))]), map[color.Color]uint8{}
	for _, c := range colours {
		nearest[c] = uint8(small.Palette.Index(c))
	}
	for i := range small.Pix {
		small.Pix[i] = nearest[full.At(i%size.X, i/size.X)]
	}
	var out bytes.Buffer
	if err := (&png.Encoder{CompressionLevel: png.BestCompression}).Encode(&out, small); err != nil {
		return err
	}
	fmt.Printf("%s: %d kB\n", path, out.Len()/1000)
	return os.WriteFile(path, out.Bytes(), 0o644) //nolint:gosec // It is a picture for the docs.
}
