package main

import (
	"errors"
	"io"
)

// console is a command's standard streams.
type console struct {
	In       io.Reader
	Out, Err io.Writer
}

// errReported ends a command that has already said what was wrong.
var errReported = errors.New("already reported")
