package background_test

import (
	"context"
	"errors"
	"io"
	"log/slog"
	"strings"
	"testing"

	"toolgate/models/background"
)

func TestRecoverLogsThePanicWithItsJobAndStack(t *testing.T) {
	var logged strings.Builder
	func() {
		defer background.Recover(slog.New(slog.NewTextHandler(&logged, nil)), "sweep")
		panic("out of range")
	}()
	for _, want := range []string{"job=sweep", "out of range", "background_test.go"} {
		if !strings.Contains(logged.String(), want) {
			t.Errorf("the log lacks %q: %s", want, logged.String())
		}
	}
}

func TestCatchReturnsAPanicAsAnError(t *testing.T) {
	err := background.Catch(func() error { panic("out of range") })
	if err == nil || !strings.Contains(err.Error(), "out of range") || !strings.Contains(err.Error(), "background_test.go") {
		t.Errorf("got %v", err)
	}
	if err := background.Catch(func() error { return io.EOF }); !errors.Is(err, io.EOF) {
		t.Errorf("an ordinary error became %v", err)
	}
}

func TestAGroupOutlivesAPanicAndStartsNothingOnceClosed(t *testing.T) {
	var logged strings.Builder
	group := background.NewGroup(slog.New(slog.NewTextHandler(&logged, nil)))
	group.Go("refresh", func(context.Context) { panic("out of range") })
	cancelled := false
	group.Go("wait", func(ctx context.Context) {
		<-ctx.Done()
		cancelled = true
	})
	group.Close()
	if !cancelled || !strings.Contains(logged.String(), "job=refresh") {
		t.Errorf("cancelled: %v, log: %s", cancelled, logged.String())
	}
	if group.Go("late", func(context.Context) {}) {
		t.Error("a closed group started a job")
	}
}
