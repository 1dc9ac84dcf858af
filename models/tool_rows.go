package models

import (
	"database/sql/driver"
	"fmt"
	"reflect"
	"slices"
	"strings"

	"gorm.io/gorm"

	"toolgate/models/internal/sqldb"
)

// toolRows holds tools as the values of their columns, so that a transaction only has to hand them to the database.
type toolRows struct {
	// columns leaves out server_id, which a new server does not have yet.
	columns []string
	values  [][]any
}

func (t *TeamStore) encodeTools(tools []Tool) (rows toolRows, err error) {
	statement := &gorm.Statement{DB: t.db}
	if err := statement.Parse(&Tool{}); err != nil {
		return rows, fmt.Errorf("finding the columns of tools: %w", err)
	}
	rows.columns = slices.DeleteFunc(slices.Clone(statement.Schema.DBNames), func(name string) bool { return name == "server_id" })
	for i := range tools {
		row := make([]any, len(rows.columns))
		for at, column := range rows.columns {
			value, _ := statement.Schema.FieldsByDBName[column].ValueOf(t.db.Statement.Context, reflect.ValueOf(&tools[i]))
			row[at], err = driver.DefaultParameterConverter.ConvertValue(value)
			if err != nil {
				return rows, fmt.Errorf("encoding the %s of a tool: %w", column, err)
			}
		}
		rows.values = append(rows.values, row)
	}
	return rows, nil
}

// storeToolRows inserts new tools and replaces known ones. SQLite is fastest with
// one prepared row at a time, and PostgreSQL with few round trips.
func (tx *TeamTx) storeToolRows(serverID string, rows toolRows) error {
	perStatement := 1
	if tx.store.db.Postgres {
		perStatement = 100
	}
	statements := map[int]string{}
	for batch := range slices.Chunk(rows.values, perStatement) {
		if statements[len(batch)] == "" {
			statements[len(batch)] = upsertTools(rows.columns, len(batch), tx.store.db.Postgres)
		}
		var values []any
		for _, row := range batch {
			values = append(append(values, serverID), row...)
		}
		ctx := tx.store.db.ForShortStatement(tx.db.Statement.Context)
		if _, err := tx.db.Statement.ConnPool.ExecContext(ctx, statements[len(batch)], values...); err != nil {
			return fmt.Errorf("storing tools: %w", err)
		}
	}
	return nil
}

func upsertTools(columns []string, count int, postgres bool) string {
	var rows, updates []string
	for row := range count {
		parameters := slices.Repeat([]string{"?"}, len(columns)+1)
		for i := 0; postgres && i < len(parameters); i++ {
			parameters[i] = fmt.Sprintf("$%d", row*len(parameters)+i+1)
		}
		rows = append(rows, "("+strings.Join(parameters, ", ")+")")
	}
	for _, column := range columns {
		// These never change, and setting them would rewrite their indexes.
		if column != "id" && column != "team_id" && column != "name" {
			updates = append(updates, column+" = excluded."+column)
		}
	}
	return fmt.Sprintf("%sINSERT INTO tools (server_id, %s) VALUES %s ON CONFLICT (id) DO UPDATE SET %s",
		sqldb.KeepPrepared, strings.Join(columns, ", "), strings.Join(rows, ", "), strings.Join(updates, ", "))
}
