package views

import (
	"cmp"
	"fmt"
	"image/color"
	"strings"

	"github.com/boombuler/barcode/qr"
)

// qrCode returns an SVG's view box and path, or "" for text that no code can hold.
func qrCode(text string) (box, outline string) {
	const quietZone = 4
	code, err := qr.Encode(text, qr.M, qr.Auto)
	if err != nil {
		return "", ""
	}
	var squares strings.Builder
	size := code.Bounds().Dx()
	for y := range size {
		for x := range size {
			if code.At(x, y) == color.Black {
				fmt.Fprintf(&squares, "M%d %dh1v1h-1z", x+quietZone, y+quietZone)
			}
		}
	}
	return fmt.Sprintf("0 0 %[1]d %[1]d", size+2*quietZone), squares.String()
}

// browserName shortens a User-Agent. Order matters, since each browser also claims to be older ones.
func browserName(userAgent string) string {
	first := func(names ...option) string {
		for _, name := range names {
			if strings.Contains(userAgent, name.value) {
				return name.label
			}
		}
		return ""
	}
	browser := first(option{"Edg", "Edge"}, option{"Firefox/", "Firefox"}, option{"Chrome/", "Chrome"}, option{"Safari/", "Safari"})
	system := first(option{"Android", "Android"}, option{"like Mac", "iOS"}, option{"Macintosh", "macOS"},
		option{"Windows", "Windows"}, option{"Linux", "Linux"})
	if browser == "" || system == "" {
		return cmp.Or(shorten(userAgent, 60), "Unknown")
	}
	return browser + " on " + system
}
