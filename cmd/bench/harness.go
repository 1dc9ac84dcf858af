package main

import (
	"context"
	"errors"
	"fmt"
	"io"
	"net"
	"os"
	"os/exec"
	"slices"
	"strconv"
	"strings"
	"syscall"
	"time"
)

const startTimeout = time.Minute

// harness owns the processes and folders of one measurement.
type harness struct {
	settings
	ctx       context.Context
	out       io.Writer
	processes []*process
	folders   []string
	upstream  *process
}

type process struct {
	addr  string
	cmd   *exec.Cmd
	ended chan struct{}
}

func (h *harness) printf(format string, args ...any) {
	_, _ = fmt.Fprintf(h.out, format, args...) // nothing could be told of a failure
}

func (h *harness) newFolder() (string, error) {
	folder, err := os.MkdirTemp("", "toolgate-bench")
	h.folders = append(h.folders, folder)
	return folder, err
}

// freeAddress returns one that fails to be listened on if no port is free.
func freeAddress() string {
	listener, err := net.Listen("tcp", "127.0.0.1:0")
	if err != nil {
		return "127.0.0.1:-1"
	}
	defer func() { _ = listener.Close() }() // it accepted nothing
	return listener.Addr().String()
}

// start runs a program, with none of the developer's own settings, until it listens.
func (h *harness) start(addr, program string, args ...string) (*process, error) {
	p := &process{addr: addr, cmd: exec.Command(program, args...), ended: make(chan struct{})}
	p.cmd.Stderr = os.Stderr
	p.cmd.Env = slices.DeleteFunc(os.Environ(), func(variable string) bool { return strings.HasPrefix(variable, "TOOLGATE_") })
	if err := p.cmd.Start(); err != nil {
		return nil, err
	}
	go func() {
		_ = p.cmd.Wait() // what it printed says more
		close(p.ended)
	}()
	h.processes = append(h.processes, p)
	for deadline := time.After(startTimeout); ; {
		if conn, err := net.Dial("tcp", addr); err == nil {
			return p, conn.Close()
		}
		select {
		case <-time.After(20 * time.Millisecond):
			continue
		case <-p.ended:
		case <-deadline:
		}
		return nil, fmt.Errorf("%s did not start", program)
	}
}

func (h *harness) startSelf(role string, args ...string) (*process, error) {
	self, err := os.Executable()
	if err != nil {
		return nil, fmt.Errorf("find the benchmark's own binary: %w", err)
	}
	addr := freeAddress()
	return h.start(addr, self, append([]string{role, addr}, args...)...)
}

// echoServer returns the upstream that all contenders share.
func (h *harness) echoServer() (_ *process, err error) {
	if h.upstream == nil {
		h.upstream, err = h.startSelf("upstream")
	}
	return h.upstream, err
}

func (p *process) stop() {
	// Windows has no SIGTERM, and nginx leaves its workers behind after a kill.
	if p.cmd.Process.Signal(syscall.SIGTERM) != nil {
		_ = p.cmd.Process.Kill() // it may have ended already
	}
	<-p.ended
}

func (h *harness) close() (err error) {
	for _, p := range slices.Backward(h.processes) {
		p.stop()
	}
	for _, folder := range h.folders {
		err = errors.Join(err, os.RemoveAll(folder))
	}
	return err
}

// cpu returns the processor time used so far, or 0 where there is no /proc.
func (p *process) cpu() time.Duration {
	stat, _ := os.ReadFile(fmt.Sprintf("/proc/%d/stat", p.cmd.Process.Pid))
	var ticks int
	if fields := strings.Fields(string(stat)); len(fields) > 14 {
		user, _ := strconv.Atoi(fields[13])
		system, _ := strconv.Atoi(fields[14])
		ticks = user + system
	}
	return time.Duration(ticks) * 10 * time.Millisecond
}

// memory reads a figure such as VmRSS, in bytes.
func (p *process) memory(name string) (bytes float64, err error) {
	status, err := os.ReadFile(fmt.Sprintf("/proc/%d/status", p.cmd.Process.Pid))
	if err != nil {
		return 0, fmt.Errorf("memory is read from Linux's /proc: %w", err)
	}
	_, rest, _ := strings.Cut(string(status), name+":")
	_, err = fmt.Sscan(rest, &bytes)
	return bytes * 1024, err
}

func (h *harness) sleep(length time.Duration) error {
	select {
	case <-time.After(length):
		return nil
	case <-h.ctx.Done():
		return h.ctx.Err()
	}
}
