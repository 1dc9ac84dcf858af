package upstream

import (
	"context"
	"io"

	"toolgate/proxy/wire"
)

type lineMessage struct {
	data []byte
	last bool
}

// lineReader is one request's share of a line, readable as an event stream.
type lineReader struct {
	line     *sseLine
	id       wire.Value
	progress string
	ctx      context.Context
	stop     context.CancelFunc
	messages chan lineMessage
	unread   []byte
	finished bool
}

func (r *lineReader) next() (lineMessage, error) {
	select {
	case message := <-r.messages:
		return message, nil
	case <-r.ctx.Done():
		return lineMessage{}, r.ctx.Err()
	case <-r.line.ctx.Done():
		if len(r.messages) > 0 {
			return <-r.messages, nil
		}
		return lineMessage{}, io.ErrUnexpectedEOF
	}
}

func (r *lineReader) Read(buffer []byte) (int, error) {
	if len(r.unread) == 0 {
		if r.finished {
			return 0, io.EOF
		}
		message, err := r.next()
		if err != nil {
			return 0, err
		}
		r.unread = wire.Event{Type: "message", Data: message.data}.Append(nil)
		r.finished = message.last
	}
	n := copy(buffer, r.unread)
	r.unread = r.unread[n:]
	return n, nil
}

func (r *lineReader) Close() error {
	r.stop()
	return nil
}
