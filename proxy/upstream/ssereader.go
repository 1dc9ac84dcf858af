package upstream

import (
	"context"
	"io"

	"toolgate/proxy/wire"
)

type sseMessage struct {
	data []byte
	last bool
}

// sseReader is one request's share of a connection, readable as an event stream.
type sseReader struct {
	conn     *sseConn
	id       wire.Value
	progress string
	ctx      context.Context
	stop     context.CancelFunc
	messages chan sseMessage
	unread   []byte
	finished bool
}

func (r *sseReader) next() (sseMessage, error) {
	select {
	case message := <-r.messages:
		return message, nil
	case <-r.ctx.Done():
		return sseMessage{}, r.ctx.Err()
	case <-r.conn.ctx.Done():
		if len(r.messages) > 0 {
			return <-r.messages, nil
		}
		return sseMessage{}, io.ErrUnexpectedEOF
	}
}

func (r *sseReader) Read(buffer []byte) (int, error) {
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

func (r *sseReader) Close() error {
	r.stop()
	return nil
}
