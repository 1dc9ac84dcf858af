package record

import "strconv"

// Field reads and writes one field of any record. It has either Text, or Number and SetNumber.
type Field struct {
	// SQLType is the column's type in both databases.
	SQLType   string
	Text      func(*Record) *string
	Number    func(*Record) int64
	SetNumber func(*Record, int64)

	pointer  func(*Record) any
	sqlValue func(*Record) any
	sqlArray func([]*Record) any
}

func arrayOf[T string | int | int64 | bool](field func(*Record) *T) func([]*Record) any {
	return func(records []*Record) any {
		values := make([]T, len(records))
		for i, r := range records {
			values[i] = *field(r)
		}
		return values
	}
}

func text(field func(*Record) *string) Field {
	return Field{
		SQLType:  "TEXT",
		Text:     field,
		pointer:  func(r *Record) any { return field(r) },
		sqlValue: func(r *Record) any { return *field(r) },
		sqlArray: arrayOf(field),
	}
}

func number[N int | int64](field func(*Record) *N) Field {
	return Field{
		SQLType:   "BIGINT",
		Number:    func(r *Record) int64 { return int64(*field(r)) },
		SetNumber: func(r *Record, n int64) { *field(r) = N(n) },
		pointer:   func(r *Record) any { return field(r) },
		sqlValue:  func(r *Record) any { return int64(*field(r)) },
		sqlArray:  arrayOf(field),
	}
}

// flag is a field whose Number is 0 or 1.
func flag(field func(*Record) *bool) Field {
	return Field{
		SQLType: "BOOLEAN",
		Number: func(r *Record) int64 {
			if *field(r) {
				return 1
			}
			return 0
		},
		SetNumber: func(r *Record, n int64) { *field(r) = n != 0 },
		pointer:   func(r *Record) any { return field(r) },
		sqlValue:  func(r *Record) any { return *field(r) },
		sqlArray:  arrayOf(field),
	}
}

// IsText reports whether the field has Text.
func (f *Field) IsText() bool { return f.Text != nil }

// IsZero reports whether a record's field is empty.
func (f *Field) IsZero(r *Record) bool {
	if f.IsText() {
		return *f.Text(r) == ""
	}
	return f.Number(r) == 0
}

// Clear empties a record's field.
func (f *Field) Clear(r *Record) {
	if f.IsText() {
		*f.Text(r) = ""
	} else {
		f.SetNumber(r, 0)
	}
}

func (f *Field) format(r *Record) string {
	if f.IsText() {
		return *f.Text(r)
	}
	return strconv.FormatInt(f.Number(r), 10)
}
