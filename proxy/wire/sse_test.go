package wire_test

import (
	"bytes"
	"errors"
	"fmt"
	"io"
	"regexp"
	"slices"
	"strings"
	"testing"
	"testing/iotest"

	"pgregory.net/rapid"

	"toolgate/proxy/wire"
)

func readAll(source io.Reader, limit int) (events []wire.Event, err error) {
	for reader := wire.NewEventReader(source, limit); ; {
		event, err := reader.Next()
		if err != nil {
			return events, err
		}
		events = append(events, event)
	}
}

var lineEnd = regexp.MustCompile(`\r\n|\r|\n`)

// dispatched is what a browser's EventSource hands out for a stream.
func dispatched(stream string) (events []string) {
	lines := lineEnd.Split(strings.TrimPrefix(stream, "\ufeff"), -1)
	var kind, id string
	var data []string
	for _, line := range lines[:len(lines)-1] {
		name, value, _ := strings.Cut(line, ":")
		value = strings.TrimPrefix(value, " ")
		switch {
		case line == "":
			if data != nil {
				events = append(events, fmt.Sprintf("%q %q %q", kind, id, strings.Join(data, "\n")))
			}
			kind = ""
			data = nil
		case name == "event":
			kind = value
		case name == "data":
			data = append(data, value)
		case name == "id" && !strings.Contains(value, "\x00"):
			id = value
		}
	}
	return events
}

// passesUnchanged checks that a client gets from the stream as it is passed on
// what it would have got from the original, however that was split into reads.
func passesUnchanged(t failer, stream string) {
	for _, source := range []io.Reader{strings.NewReader(stream), iotest.OneByteReader(strings.NewReader(stream))} {
		events, _ := readAll(source, len(stream)+1)
		var passed []byte
		for _, event := range events {
			passed = event.Append(passed)
		}
		got := dispatched(string(passed))
		want := dispatched(stream)
		if !slices.Equal(got, want) {
			t.Fatalf("%q is passed on as %q: %v, want %v", stream, passed, got, want)
		}
	}
}

func TestAStreamIsPassedOnAsABrowserReadsIt(t *testing.T) {
	t.Parallel()
	pieces := rapid.SampledFrom(
		[]string{"data:", "data: ", "data", "event:", "id:", "retry:", ":", " ", "a", "1", "\x00", "\ufeff", "\n", "\n\n", "\r", "\r\n"},
	)
	rapid.Check(t, func(t *rapid.T) {
		for range 20 {
			passesUnchanged(t, strings.Join(rapid.SliceOfN(pieces, 5, 40).Draw(t, "stream"), ""))
		}
	})
}

func FuzzEventReader(f *testing.F) {
	for _, stream := range []string{
		"data: a\n\n", "\ufeffevent:x\r\nid: 1\r\ndata\r\ndata:  b\r\n\r\n", ": hi\rid\rretry: 5\r\rdata: cut",
	} {
		f.Add(stream)
	}
	f.Fuzz(func(t *testing.T, stream string) { passesUnchanged(t, stream) })
}

func TestHowAStreamEnds(t *testing.T) {
	t.Parallel()
	for stream, want := range map[string]error{
		"data: a\n\n": io.EOF,
		strings.Repeat("data: 0123456789\n\n", 9): io.EOF,
		"data: a\n":                    io.ErrUnexpectedEOF,
		"dat":                          io.ErrUnexpectedEOF,
		strings.Repeat("data: a\n", 9): wire.ErrEventTooLarge,
		strings.Repeat("x", 5000):      wire.ErrEventTooLarge,
	} {
		if _, err := readAll(bytes.NewBufferString(stream), 32); !errors.Is(err, want) {
			t.Errorf("%.40q ends with %v, want %v", stream, err, want)
		}
	}
}

func TestAnEventEndedByCRDoesNotWaitForMore(t *testing.T) {
	t.Parallel()
	source := io.MultiReader(strings.NewReader("data: a\r\r"), iotest.ErrReader(errors.New("read too far")))
	if event, err := wire.NewEventReader(source, 32).Next(); err != nil || string(event.Data) != "a" {
		t.Errorf("got %q, %v", event.Data, err)
	}
}
