package main

import (
	"fmt"
	"math"

	"github.com/dustin/go-humanize"
)

// byteSize is a setting in bytes, which may have a unit as the docs write it.
type byteSize int

func (size *byteSize) UnmarshalText(text []byte) error {
	bytes, err := humanize.ParseBytes(string(text))
	if err != nil || bytes > math.MaxInt {
		return fmt.Errorf("must be a size such as 65536, 64KiB or 16MiB, not %q", text)
	}
	*size = byteSize(bytes)
	return nil
}
