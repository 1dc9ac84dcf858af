//go:build unix

package connector

import (
	"os/exec"
	"sync"
	"syscall"
)

// watchdogScript leads a process group and kills it when its input closes, which
// happens even if the connector is itself killed.
const watchdogScript = `trap '' HUP INT TERM; read -r _; kill -KILL 0`

// group is a process group.
type group struct {
	id       int
	watchdog *exec.Cmd
	killed   sync.Once
}

func startInGroup(cmd *exec.Cmd) (*group, error) {
	g := &group{watchdog: exec.Command("/bin/sh", "-c", watchdogScript)}
	g.watchdog.SysProcAttr = &syscall.SysProcAttr{Setpgid: true}
	g.watchdog.Env = []string{}
	// Without a shell, as in a bare container, the command leads the group itself.
	if _, err := g.watchdog.StdinPipe(); err == nil && g.watchdog.Start() == nil {
		g.id = g.watchdog.Process.Pid
	}
	cmd.SysProcAttr = &syscall.SysProcAttr{Setpgid: true, Pgid: g.id}
	err := cmd.Start()
	if err != nil && g.id != 0 {
		g.kill()
	} else if err == nil && g.id == 0 {
		g.id = cmd.Process.Pid
	}
	return g, err
}

func (g *group) terminate() { _ = syscall.Kill(-g.id, syscall.SIGTERM) } // it may have ended

func (g *group) kill() {
	g.killed.Do(func() {
		_ = syscall.Kill(-g.id, syscall.SIGKILL)
		_ = g.watchdog.Wait() // it was killed, or never started
	})
}
