//go:build browser

package browser

import (
	"bytes"
	"cmp"
	"flag"
	"image"
	"image/color"
	"image/draw"
	"image/png"
	"maps"
	"os"
	"path/filepath"
	"slices"
	"testing"

	"github.com/stowage-dev/stowage/test/chromium"
)

var screenshots = flag.String("screenshots", "", "folder to keep pictures of the page in")

func (w *world) screenshots(t *testing.T) {
	if *screenshots == "" {
		return
	}
	tab := w.open(t, w.page)
	tab.Prefer("light")
	tab.Click(part("stor-2", "disk /dev/sdd"))
	tab.AwaitText(".details", "ZL002K03")
	w.keep(t, tab, "ui")
	tab.Press("Escape")
	tab.Prefer("dark")
	tab.Resize(1440, 1150)
	w.keep(t, tab, "dark")
	tab.Eval(`document.body.style.fontFamily = "DejaVu Sans"`)
	tab.Resize(900, 1400)
	w.keep(t, tab, "narrow")
}

// keep saves a picture, if the flag asks for them.
func (w *world) keep(t *testing.T, tab *chromium.Tab, name string) {
	t.Helper()
	if *screenshots == "" {
		return
	}
	shot, err := png.Decode(bytes.NewReader(tab.Screenshot()))
	must(t, err)
	var small bytes.Buffer
	must(t, (&png.Encoder{CompressionLevel: png.BestCompression}).Encode(&small, paletted(shot)))
	must(t, os.MkdirAll(*screenshots, 0o755))
	must(t, os.WriteFile(filepath.Join(*screenshots, name+".png"), small.Bytes(), 0o644))
}

// paletted keeps the commonest colours, which makes the file a third of the size.
func paletted(picture image.Image) image.Image {
	bounds, counts := picture.Bounds(), map[color.Color]int{}
	for y := range bounds.Dy() {
		for x := range bounds.Dx() {
			counts[picture.At(x, y)]++
		}
	}
	colours := slices.SortedFunc(maps.Keys(counts), func(a, b color.Color) int { return cmp.Compare(counts[b], counts[a]) })
	result := image.NewPaletted(bounds, colours[:min(len(colours), 256)])
	draw.Draw(result, bounds, picture, bounds.Min, draw.Src)
	return result
}
