package storetest

import (
	"context"
	"database/sql"
	"errors"
	"io/fs"
	"os"
	"path/filepath"
	"sync"
	"testing"

	"toolgate/migrations"
)

// migratedSQLite is an empty database's file. Migrating takes longer than most tests do, so it happens once.
var migratedSQLite = sync.OnceValues(func() ([]byte, error) {
	folder, err := os.MkdirTemp("", "toolgate-schema")
	if err != nil {
		return nil, err
	}
	defer func() { _ = os.RemoveAll(folder) }() // it is among the temporary files anyway
	path := filepath.Join(folder, "empty.db")
	db, err := sql.Open("sqlite", path)
	if err != nil {
		return nil, err
	}
	if err := errors.Join(migrations.Apply(context.Background(), db, false), db.Close()); err != nil {
		return nil, err
	}
	return os.ReadFile(path)
})

func createMigrated(t testing.TB, path string) {
	t.Helper()
	if _, err := os.Stat(path); errors.Is(err, fs.ErrNotExist) {
		file, err := migratedSQLite()
		Must(t, err)
		Must(t, os.WriteFile(path, file, 0o600))
	}
}
