package main

import (
	"context"
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"time"

	"toolgate/models"
)

// sqlitePageBytes is the size of a new SQLite file. Its tables are at first only in the log beside it.
const sqlitePageBytes = 4096

// sqlitePath is for a command that makes sense only on SQLite. otherwise says what to do on PostgreSQL.
func (f storeFlags) sqlitePath(otherwise string) (string, error) {
	if f.DatabaseURL != "" {
		return "", errors.New("this install keeps its data in PostgreSQL (--database-url); " + otherwise)
	}
	folder, err := f.folder()
	return filepath.Join(folder, databaseFile), err
}

// refuseEmptyDatabase keeps a file that has lost its content from passing for a new install.
func refuseEmptyDatabase(path string) error {
	// A process that starts alongside makes the file a moment before it writes to it.
	for range 20 {
		if info, err := os.Stat(path); err != nil || info.Size() >= sqlitePageBytes {
			return nil //nolint:nilerr // opening the database reports what else is wrong
		}
		time.Sleep(50 * time.Millisecond)
	}
	return fmt.Errorf("%s is empty or cut short, so its data is lost or was never copied; "+
		"restore a backup, or remove the file to start a new install", path)
}

// newInstallWarning is a further line for a folder whose database may have gone missing, or "".
func newInstallWarning(folder string) string {
	path := filepath.Join(folder, databaseFile)
	info, err := os.Stat(path)
	hasData := err == nil && (info.Size() > sqlitePageBytes || exists(path+"-wal"))
	if hasData || !exists(filepath.Join(folder, keyFileName)) {
		return ""
	}
	return "\nThat folder has a secret key but had no data, so this is a new, empty install. If it should not be, restore a backup."
}

type compactCmd struct {
	Store storeFlags `embed:""`
}

func (c *compactCmd) Run(ctx context.Context, out *console) error {
	path, err := c.Store.sqlitePath("its autovacuum does this")
	if err != nil {
		return err
	}
	if err := refuseEmptyDatabase(path); err != nil {
		return err
	}
	if err := models.Compact(ctx, path); err != nil {
		return err
	}
	info, err := os.Stat(path)
	if err != nil {
		return err
	}
	_, err = fmt.Fprintf(out.Out, "%s now takes %.1f MiB, and shrinks by itself from now on.\n", path, float64(info.Size())/(1<<20))
	return err
}

type repairCmd struct {
	Store storeFlags `embed:""`
}

func (c *repairCmd) Run(ctx context.Context, out *console) error {
	path, err := c.Store.sqlitePath("only SQLite has a journal to repair")
	if err != nil {
		return err
	}
	if err := refuseEmptyDatabase(path); err != nil {
		return err
	}
	copyOf := func(id int64) string { return fmt.Sprintf("%s.journal-%d.damaged", path, id) }
	repair, err := models.RepairJournal(ctx, path, func(id int64, page []byte) error { return os.WriteFile(copyOf(id), page, 0o600) })
	if err != nil {
		return err
	}
	if len(repair.Rows) == 0 {
		return printLines(out, []string{"The database and its journal are sound. Nothing was changed."})
	}
	var lines []string
	for _, row := range repair.Rows {
		lines = append(lines, fmt.Sprintf("Row %d of the journal: %d of its %d bytes are lost. The row as it was is in %s.",
			row.ID, row.LostBytes, row.Bytes, copyOf(row.ID)))
	}
	for _, gap := range repair.Gaps {
		lines = append(lines, fmt.Sprintf("The team %s has lost records %d to %d. Its Verify page will show the gap.",
			gap.Team, gap.First, gap.Last))
	}
	return printLines(out, append(lines,
		"The lost bytes may also have held a team's newest records, calls' outcomes, and charges to limits.",
		fmt.Sprintf("Records kept from the journal: %d. Toolgate can start now.", repair.KeptRecords)))
}
