package alerts

import (
	"log/slog"
	"strings"
	"testing"
)

func TestAPanicInADeliveryIsLoggedAndFreesItsChannel(t *testing.T) {
	var logged strings.Builder
	engine := New(Config{Log: slog.New(slog.NewTextHandler(&logged, nil))})
	runs := 0

	for range 2 {
		engine.start(t.Context(), workKey{"deliver", "channel"}, func() error {
			runs++
			panic("out of range")
		})
		engine.Wait()
	}

	if runs != 2 {
		t.Errorf("the work ran %d times, want 2", runs)
	}
	for _, want := range []string{"job=deliver", "out of range", "alerts_test.go"} {
		if !strings.Contains(logged.String(), want) {
			t.Errorf("the log lacks %q: %s", want, logged.String())
		}
	}
}
