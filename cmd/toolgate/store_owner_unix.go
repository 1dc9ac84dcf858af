//go:build unix

package main

import (
	"os"
	"syscall"
)

// copyOwner gives one file the owner of another. Only root can, and only root can have read another's key.
func copyOwner(from, to string) error {
	info, err := os.Stat(from)
	if err != nil || os.Geteuid() != 0 {
		return err
	}
	owner := info.Sys().(*syscall.Stat_t)
	return os.Lchown(to, int(owner.Uid), int(owner.Gid))
}
