// Package background keeps a panic in work that no request waits for from ending
// the process. net/http does the same for handlers.
package background

import (
	"fmt"
	"log/slog"
	"runtime/debug"
)

// Recover logs a panic with its stack and stops it. Defer it first thing in a goroutine or timer.
func Recover(log *slog.Logger, job string) {
	if cause := recover(); cause != nil {
		log.Error("a background job panicked", "job", job, "panic", fmt.Sprint(cause), "stack", string(debug.Stack()))
	}
}

// Catch runs work, and returns a panic in it as an error that holds the stack.
func Catch(work func() error) (err error) {
	defer func() {
		if cause := recover(); cause != nil {
			err = fmt.Errorf("panic: %v\n%s", cause, debug.Stack())
		}
	}()
	return work()
}
