package upstream

import (
	"context"
	"io"

	"toolgate/proxy/wire"
)

type sseMessage struct {
	data []byte
	last bool
	// taken, if not nil, is closed when the message leaves its queue.
	taken chan struct{}
}

// sseReader is one request's share of a connection, readable as an event stream.
type sseReader struct {
	conn     *sseConn
	id       wire.Value
	progress string
	standby  bool
	ctx      context.Context
	stop     context.CancelFunc
	messages chan sseMessage
	unread   []byte
	finished bool
}

// offer queues a message. It waits until a large one is taken, so that the budget counts that all the while.
func (r *sseReader) offer(message *wire.Reply, large bool) {
	queued := sseMessage{data: message.Raw, last: message.IsResponse()}
	if large {
		queued.taken = make(chan struct{})
	}
	select {
	case r.messages <- queued:
	case <-r.ctx.Done():
	case <-r.conn.ctx.Done():
	}
	if !large {
		return
	}
	select {
	case <-queued.taken:
	case <-r.ctx.Done():
	case <-r.conn.ctx.Done():
	}
}

func (r *sseReader) next() (sseMessage, error) {
	select {
	case message := <-r.messages:
		if message.taken != nil {
			close(message.taken)
		}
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
	if len(r.unread) == 0 {
		r.unread = nil // an empty rest would keep the whole message
	}
	return n, nil
}

func (r *sseReader) Close() error {
	r.stop()
	return nil
}
