package jobs

import (
	"context"
	"errors"
	"log/slog"
	"strings"
	"testing"
	"testing/synctest"
	"time"
)

func TestAJobThatPanicsIsLoggedAndRunsAgain(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		var logged strings.Builder
		ctx, stop := context.WithTimeout(t.Context(), 150*time.Second)
		defer stop()
		runs := 0
		job := Job{Name: "sweep", Every: time.Minute, Run: func(context.Context) error {
			runs++
			panic("out of range")
		}}

		Run(ctx, slog.New(slog.NewTextHandler(&logged, nil)), []Job{job})

		if runs != 3 {
			t.Errorf("the job ran %d times, want 3", runs)
		}
		for _, want := range []string{"job=sweep", "out of range", "jobs_test.go"} {
			if !strings.Contains(logged.String(), want) {
				t.Errorf("the log lacks %q: %s", want, logged.String())
			}
		}
	})
}

func TestAJobWithoutAnIntervalRunsOnceAndLogsItsError(t *testing.T) {
	var logged strings.Builder
	job := Job{Name: "lift", Run: func(context.Context) error { return errors.New("no database") }}

	Run(t.Context(), slog.New(slog.NewTextHandler(&logged, nil)), []Job{job})

	if strings.Count(logged.String(), `job=lift error="no database"`) != 1 {
		t.Errorf("the log is: %s", logged.String())
	}
}
