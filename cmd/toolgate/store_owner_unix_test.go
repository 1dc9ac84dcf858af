//go:build unix

package main

import (
	"os"
	"path/filepath"
	"syscall"
	"testing"
)

func TestRotateKeyKeepsTheKeysOwner(t *testing.T) {
	data := t.TempDir()
	owner := os.Geteuid()
	if owner == 0 {
		owner = 1000
	}
	key := filepath.Join(data, keyFileName)
	must(t, os.WriteFile(key, []byte(keyOf(1)), 0o600))
	must(t, os.Chown(key, owner, -1))
	run(t, true, "rotate-key", "--data", data)
	info, err := os.Stat(key)
	must(t, err)
	if got := int(info.Sys().(*syscall.Stat_t).Uid); got != owner {
		t.Errorf("the new key belongs to user %d, want %d", got, owner)
	}
}

func TestOnlyItsOwnerCanReadANewDatabase(t *testing.T) {
	data := t.TempDir()
	launch(t, serveWith(t, "TOOLGATE_DATA="+data))
	for _, name := range []string{databaseFile, databaseFile + "-wal", keyFileName} {
		info, err := os.Stat(filepath.Join(data, name))
		must(t, err)
		if info.Mode().Perm() != 0o600 {
			t.Errorf("%s has the mode %v", name, info.Mode())
		}
	}
}
