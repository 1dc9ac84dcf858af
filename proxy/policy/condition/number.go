package condition

import (
	"errors"
	"fmt"
	"math"
	"strconv"

	"cel.dev/cel-go/common/types"
	"cel.dev/cel-go/common/types/ref"
	"github.com/shopspring/decimal"
)

// maxDigits bounds a number's length and exponent: arithmetic on 1e999999999
// would take gigabytes.
const maxDigits = 400

// ErrMissing says that an argument is absent or null.
var ErrMissing = errors.New("it is missing")

// ParseDecimal reads a number exactly.
func ParseDecimal(text string) (decimal.Decimal, error) {
	if len(text) <= maxDigits {
		value, err := decimal.NewFromString(text)
		switch {
		case err != nil:
		case value.IsZero():
			return decimal.Zero, nil
		case value.Exponent() >= -maxDigits && value.Exponent() <= maxDigits:
			return value, nil
		}
	}
	return decimal.Zero, fmt.Errorf("%s is not a number of a usable size", excerpt(text))
}

// number makes every whole number an integer, however it is spelt.
func number(raw string) ref.Val {
	if whole, err := strconv.ParseInt(raw[:min(len(raw), maxDigits)], 10, 64); err == nil {
		return types.Int(whole)
	}
	exact, err := ParseDecimal(raw)
	if err != nil {
		return types.WrapErr(err)
	}
	if exact.IsInteger() {
		if whole := exact.BigInt(); whole.IsInt64() {
			return types.Int(whole.Int64())
		}
		return types.NewErr("the number %s does not fit in 64 bits", excerpt(raw))
	}
	// A fraction that rounds to a whole number would slip past a bound on it.
	if near, err := strconv.ParseFloat(raw, 64); err == nil && near != math.Trunc(near) {
		return types.Double(near)
	}
	return types.NewErr("the number %s has too many digits to be compared exactly", excerpt(raw))
}

// Amount reads the number at a path exactly. Its error may be ErrMissing or ErrUnknown.
func (in *Input) Amount(path Path) (decimal.Decimal, error) {
	at := &slot{value: in.arguments()}
	for _, key := range path {
		holder, ok := at.get().(*object)
		if !ok {
			return decimal.Zero, notAnAmount(at.get(), "its parent is %s")
		}
		var err error
		if at, err = holder.lookup(key); err != nil {
			return decimal.Zero, err
		}
		if at == nil {
			return decimal.Zero, ErrMissing
		}
	}
	if first := at.raw[0]; first != '-' && (first < '0' || first > '9') {
		return decimal.Zero, notAnAmount(at.get(), "it is %s, not a number")
	}
	return ParseDecimal(at.raw)
}

func notAnAmount(value ref.Val, format string) error {
	switch v := value.(type) {
	case *types.Unknown:
		return ErrUnknown
	case *types.Err:
		return v
	case types.Null:
		return ErrMissing
	default:
		return fmt.Errorf(format, typeName(value))
	}
}

func excerpt(text string) string { return fmt.Sprintf("%.40q", text) }
