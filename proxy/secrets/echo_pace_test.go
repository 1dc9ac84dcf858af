package secrets

import (
	"errors"
	"strings"
	"testing"
)

func TestTheSearchForEchoesPausesAndStops(t *testing.T) {
	for name, document := range map[string]string{
		"one long secret": `{"password":"` + strings.Repeat("Zq8vK2mXw7", 20_000) + `"}`,
		"many secrets":    `[` + strings.Repeat(`{"password":"Zq8vK2mXw7"},`, 5000) + `0]`,
	} {
		const text = "The password Zq8vK2mXw7 is wrong."
		pauses := 0
		masked, err := MaskEchoesPaced(text, []byte(document), func() error {
			pauses++
			return nil
		})
		if err != nil || masked != "The password [masked] is wrong." || pauses < 10 {
			t.Errorf("%s: %q, %v after %d pauses", name, masked, err, pauses)
		}
		left := errors.New("the client left")
		if masked, err := MaskEchoesPaced(text, []byte(document), func() error { return left }); masked != "" || !errors.Is(err, left) {
			t.Errorf("%s: a stopped search returned %q, %v", name, masked, err)
		}
	}
}
