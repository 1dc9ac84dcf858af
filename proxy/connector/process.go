package connector

import (
	"errors"
	"fmt"
	"io"
	"os"
	"os/exec"
	"sync"
	"time"
)

// exitGrace is how long a process gets at each step of being asked to end.
const exitGrace = 2 * time.Second

// Command is what a connector runs.
type Command struct {
	// Args starts with the program.
	Args, Env []string
	Dir       string
	Stderr    io.Writer
}

// process is a running command, in a group with all that it starts.
type process struct {
	stdin, stdout *os.File
	group         *group
	// exited is closed when the whole group has ended. state is set by then.
	exited   chan struct{}
	state    *os.ProcessState
	stopping sync.Once
}

func (c Command) start() (*process, error) {
	// With pipes of our own, waiting for the process does not wait for its children too.
	stdin, feed, err := os.Pipe()
	if err != nil {
		return nil, fmt.Errorf("create the input pipe: %w", err)
	}
	defer func() { _ = stdin.Close() }() // the child has its own copy
	drain, stdout, err := os.Pipe()
	if err != nil {
		return nil, errors.Join(fmt.Errorf("create the output pipe: %w", err), feed.Close())
	}
	defer func() { _ = stdout.Close() }()
	cmd := exec.Command(c.Args[0], c.Args[1:]...)
	cmd.Env = c.Env
	cmd.Dir = c.Dir
	cmd.Stdin = stdin
	cmd.Stdout = stdout
	cmd.Stderr = c.Stderr
	cmd.WaitDelay = exitGrace
	p := &process{stdin: feed, stdout: drain, exited: make(chan struct{})}
	p.group, err = startInGroup(cmd)
	if err != nil {
		return nil, errors.Join(err, feed.Close(), drain.Close())
	}
	go func() {
		_ = cmd.Wait() // the state says how it ended
		p.state = cmd.ProcessState
		p.group.kill()
		close(p.exited)
		// A process that has left the group may still hold the pipe.
		time.AfterFunc(exitGrace, func() { _ = drain.Close() })
	}()
	return p, nil
}

// stop ends the process as the MCP specification asks: by closing its input, then with a signal, then by force.
func (p *process) stop() {
	p.stopping.Do(func() {
		go func() { _ = p.stdin.Close() }() // on Windows this waits for a write that is stuck
		for _, escalate := range []func(){p.group.terminate, p.group.kill} {
			select {
			case <-p.exited:
				return
			case <-time.After(exitGrace):
				escalate()
			}
		}
	})
	<-p.exited
}
