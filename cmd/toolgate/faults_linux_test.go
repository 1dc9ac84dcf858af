package main

import (
	"testing"

	"golang.org/x/sys/unix"

	"toolgate/proxy/upstream/upstreamtest"
)

// A limit on the size of the process's files makes its writes fail as a full disk does.
func TestAFullSQLiteDeniesAndRecovers(t *testing.T) {
	s := newShop(start(t), upstreamtest.Modern, 1)
	s.survives(func() func() {
		var usual unix.Rlimit
		must(t, unix.Prlimit(s.cmd.Process.Pid, unix.RLIMIT_FSIZE, nil, &usual))
		must(t, unix.Prlimit(s.cmd.Process.Pid, unix.RLIMIT_FSIZE, &unix.Rlimit{Max: usual.Max}, nil))
		return func() { must(t, unix.Prlimit(s.cmd.Process.Pid, unix.RLIMIT_FSIZE, &usual, nil)) }
	})
}
