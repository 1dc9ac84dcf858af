package wire_test

import (
	"flag"
	"os"
	"testing"
)

func TestMain(m *testing.M) {
	// The same cases on every run; -rapid.seed on the command line picks others.
	if err := flag.Set("rapid.seed", "1"); err != nil {
		panic(err)
	}
	os.Exit(m.Run())
}
