package wire

import (
	"bufio"
	"bytes"
	"errors"
	"io"
	"slices"
)

// ErrEventTooLarge is returned for an event past the reader's limit.
var ErrEventTooLarge = errors.New("event too large")

// Event is one server-sent event. One with no field set is a comment, which
// servers send to keep a quiet stream open.
type Event struct {
	Type  string
	ID    string
	HasID bool // an empty id resets the client's position, so presence matters
	Retry string
	Data  []byte // nil when the event has no data line
}

// IsMessage reports whether the event carries a JSON-RPC message.
func (e Event) IsMessage() bool {
	return (e.Type == "" || e.Type == "message") && len(bytes.TrimSpace(e.Data)) > 0
}

func (e Event) isComment() bool { return e.Type == "" && !e.HasID && e.Retry == "" && e.Data == nil }

// Append writes the event in one fixed form, so that a client cannot read the
// stream differently from EventReader.
func (e Event) Append(out []byte) []byte {
	if e.isComment() {
		return append(out, ": keep-alive\n\n"...)
	}
	out = slices.Grow(out, len(e.Type)+len(e.ID)+len(e.Data)+32)
	if e.Type != "" {
		out = append(append(append(out, "event: "...), e.Type...), '\n')
	}
	if e.HasID {
		out = append(append(append(out, "id: "...), e.ID...), '\n')
	}
	if e.Retry != "" {
		out = append(append(append(out, "retry: "...), e.Retry...), '\n')
	}
	for rest := e.Data; rest != nil; {
		line := rest
		if end := lineEnd(rest); end >= 0 {
			line = rest[:end]
			rest = rest[end+1:]
		} else {
			rest = nil
		}
		out = append(append(append(out, "data: "...), line...), '\n')
	}
	return append(out, '\n')
}

func lineEnd(text []byte) int {
	end := bytes.IndexByte(text, '\n')
	if end >= 0 {
		text = text[:end]
	}
	if carriage := bytes.IndexByte(text, '\r'); carriage >= 0 {
		return carriage
	}
	return end
}

// EventReader reads a text/event-stream as the HTML standard defines it.
type EventReader struct {
	source   *bufio.Reader
	limit    int
	started  bool
	afterCR  bool
	consumed int
}

// NewEventReader reads events of at most limit bytes each.
func NewEventReader(source io.Reader, limit int) *EventReader {
	return &EventReader{source: bufio.NewReaderSize(source, 2048), limit: limit}
}

// Next returns the next event as soon as it is complete. A stream that ends
// inside an event returns io.ErrUnexpectedEOF.
func (r *EventReader) Next() (Event, error) {
	var event Event
	r.consumed = 0
	for {
		line, err := r.line()
		if errors.Is(err, io.EOF) && (len(line) > 0 || !event.isComment()) {
			err = io.ErrUnexpectedEOF
		}
		if err != nil {
			return Event{}, err
		}
		switch {
		case len(line) == 0 && event.isComment():
			r.consumed = 0
		case len(line) == 0, line[0] == ':' && event.isComment():
			return event, nil
		default:
			event.set(line)
		}
	}
}

func (e *Event) set(line []byte) {
	name, value, found := bytes.Cut(line, []byte(":"))
	if !found {
		value = []byte{}
	}
	value = bytes.TrimPrefix(value, []byte(" "))
	switch string(name) {
	case "event":
		e.Type = string(value)
	case "id":
		if bytes.IndexByte(value, 0) < 0 {
			e.ID = string(value)
			e.HasID = true
		}
	case "retry":
		if len(value) > 0 && len(bytes.Trim(value, "0123456789")) == 0 {
			e.Retry = string(value)
		}
	case "data":
		if e.Data == nil {
			e.Data = value
		} else {
			e.Data = append(append(e.Data, '\n'), value...)
		}
	}
}

// line returns a fresh copy of the next line. It never waits for the LF that may
// follow a CR, since that would hold an event back.
func (r *EventReader) line() ([]byte, error) {
	// A long line is kept in pieces, since growing one slice would allocate five times its size.
	var line []byte
	var earlier Pieces
	for {
		if _, err := r.source.Peek(1); err != nil {
			return line, err
		}
		if len(line) >= largeValue {
			earlier = append(earlier, line)
			line = make([]byte, 0, largeValue+r.source.Size())
		}
		chunk, _ := r.source.Peek(r.source.Buffered())
		used := len(chunk)
		end := lineEnd(chunk)
		if end >= 0 {
			used = end + 1
		}
		restOfCRLF := r.afterCR && chunk[0] == '\n'
		r.afterCR = end >= 0 && chunk[end] == '\r'
		r.consumed += used
		if r.consumed > r.limit {
			return nil, ErrEventTooLarge
		}
		line = append(line, chunk[:used]...)
		_, _ = r.source.Discard(used) // these bytes are buffered, so it cannot fail
		if restOfCRLF {
			line = line[:0]
		} else if end >= 0 {
			line = line[:len(line)-1]
			if earlier != nil {
				line = append(earlier, line).Join()
			}
			if !r.started {
				r.started = true
				line = bytes.TrimPrefix(line, []byte("\ufeff"))
			}
			return line, nil
		}
	}
}
