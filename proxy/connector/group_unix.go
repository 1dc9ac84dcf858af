//go:build unix

package connector

import (
	"os/exec"
	"sync"
	"syscall"
)

// wardenScript leads a process group and kills it when its input closes, which
// happens even if the connector is itself killed.
const wardenScript = `trap '' HUP INT TERM; read -r _; kill -KILL 0`

// group is a process group.
type group struct {
	id     int
	warden *exec.Cmd
	killed sync.Once
}

func startInGroup(cmd *exec.Cmd) (*group, error) {
	g := &group{warden: exec.Command("/bin/sh", "-c", wardenScript)}
	g.warden.SysProcAttr = &syscall.SysProcAttr{Setpgid: true}
	g.warden.Env = []string{}
	// Without a shell, as in a bare container, the command leads the group itself.
	if _, err := g.warden.StdinPipe(); err == nil && g.warden.Start() == nil {
		g.id = g.warden.Process.Pid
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
		_ = g.warden.Wait() // it was killed, or never started
	})
}
