package sqldb

import "gorm.io/gorm"

// ErrNotFound means that no row matched.
var ErrNotFound = gorm.ErrRecordNotFound

// All returns the rows that a query matches.
func All[T any](query *gorm.DB) ([]T, error) {
	var rows []T
	err := query.Find(&rows).Error
	return rows, err
}

// One returns the first row that a query matches, or ErrNotFound.
func One[T any](query *gorm.DB) (T, error) {
	var row T
	err := query.Take(&row).Error
	return row, err
}

// Count returns the number of rows that a query matches.
func Count(query *gorm.DB) (int64, error) {
	var n int64
	err := query.Count(&n).Error
	return n, err
}

// RequireRow returns a statement's error, or ErrNotFound if it matched no row.
func RequireRow(result *gorm.DB) error {
	if result.Error == nil && result.RowsAffected == 0 {
		return ErrNotFound
	}
	return result.Error
}
