//go:build unix

package connector

import (
	"io"
	"log"
	"strings"
	"sync"
	"testing"
	"time"
)

// brittleLog keeps what is logged, and panics on a line that holds its trigger.
type brittleLog struct {
	trigger string
	mu      sync.Mutex
	text    strings.Builder
}

func (l *brittleLog) Write(line []byte) (int, error) {
	l.mu.Lock()
	defer l.mu.Unlock()
	if l.trigger != "" && strings.Contains(string(line), l.trigger) {
		panic("brittle")
	}
	return l.text.Write(line)
}

func (l *brittleLog) has(text string) bool {
	l.mu.Lock()
	defer l.mu.Unlock()
	return strings.Contains(l.text.String(), text)
}

func TestAPanicWhileReadingEndsOnlyThatChild(t *testing.T) {
	u := startUntidy(t)
	logged := &brittleLog{trigger: "Ignored a line"}
	u.Log.SetOutput(logged)
	other := sendAs(t, u.Stdio, "other", "", `"method":"pid"`).Body.String()
	if got := u.request(t.Context(), "unfinished"); !strings.Contains(got, brokeConnector) || !logged.has("panic: brittle") {
		t.Errorf("the call gave %q", got)
	}
	if got := u.request(t.Context(), "pid"); !strings.Contains(got, `"said":`) {
		t.Errorf("the next call gave %q", got)
	}
	if got := sendAs(t, u.Stdio, "other", "", `"method":"pid"`).Body.String(); got != other {
		t.Errorf("another client's process was replaced: %s, then %s", other, got)
	}
}

func TestAPanicInTheIdleTimerEndsTheChild(t *testing.T) {
	u := startUntidy(t)
	logged := &brittleLog{}
	u.Log.SetOutput(logged)
	u.request(t.Context(), "pid")
	c := u.running(childKey{})
	c.mu.Lock()
	c.pending = append(c.pending, nil)
	c.mu.Unlock()
	c.idle.Reset(0)
	u.await("the child to end", c.hasEnded)
	if got := u.request(t.Context(), "pid"); !strings.Contains(got, brokeConnector) || !logged.has("panic:") {
		t.Errorf("the next call gave %q", got)
	}
}

func TestAPanicWhileStartingLeavesNoCallWaiting(t *testing.T) {
	s := NewStdio(StdioConfig{MaxChildren: 1, Idle: time.Hour, Log: log.New(io.Discard, "", 0)}) // it has no command
	defer s.Close()
	for range 2 {
		if got := sendAs(t, s, "agent", "", `"method":"pid"`).Body.String(); !strings.Contains(got, "could not be started") {
			t.Errorf("the call gave %q", got)
		}
	}
}
