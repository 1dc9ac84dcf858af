package models

import (
	"path/filepath"
	"slices"
	"testing"
)

func TestEveryBinaryColumnIsResealedOrKnownToBePlain(t *testing.T) {
	store, err := Open(t.Context(), Config{SQLitePath: filepath.Join(t.TempDir(), "toolgate.db"), SecretKey: make([]byte, SecretKeyBytes)})
	if err != nil {
		t.Fatal(err)
	}
	defer func() { _ = store.Close() }() // nothing was written
	var inSchema []string
	if err := store.db.Reader.Raw(`SELECT t.name || '.' || c.name FROM sqlite_schema t, pragma_table_info(t.name) c
		WHERE t.type = 'table' AND c.type = 'BYTEA' ORDER BY 1`).Scan(&inSchema).Error; err != nil {
		t.Fatal(err)
	}
	known := []string{"counters.buckets"}
	for _, column := range sealedColumns() {
		known = append(known, column.table+"."+column.name)
	}
	slices.Sort(known)
	if !slices.Equal(known, inSchema) {
		t.Errorf("a change of key would lose data:\nthe schema has %v\nsealedColumns and this test know %v", inSchema, known)
	}
}
