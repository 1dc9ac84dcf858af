package upstream

import (
	"context"
	"io"
	"log/slog"
	"net/http"
	"sync"

	"toolgate/models/background"
)

// serveInProcess runs a handler as if it were a server, streams included.
func serveInProcess(handler http.Handler, request *http.Request) (*http.Response, error) {
	body, sink := io.Pipe()
	w := &pipedWriter{header: http.Header{}, sink: sink, started: make(chan *http.Response, 1), body: body}
	go func() {
		stop := context.AfterFunc(request.Context(), func() { _ = sink.CloseWithError(request.Context().Err()) })
		defer stop()
		err := background.Catch(func() error {
			handler.ServeHTTP(w, request)
			return nil
		})
		status := http.StatusOK
		if err != nil {
			slog.Error("the sample server failed", "error", err)
			status = http.StatusInternalServerError
		}
		w.WriteHeader(status)
		_ = sink.CloseWithError(err) // closing a pipe cannot fail
	}()
	select {
	case response := <-w.started:
		return response, nil
	case <-request.Context().Done():
		return nil, request.Context().Err()
	}
}

type pipedWriter struct {
	header  http.Header
	body    io.ReadCloser
	sink    io.Writer
	once    sync.Once
	started chan *http.Response
}

func (w *pipedWriter) Header() http.Header { return w.header }

func (w *pipedWriter) WriteHeader(status int) {
	w.once.Do(func() {
		w.started <- &http.Response{StatusCode: status, Header: w.header.Clone(), Body: w.body, ContentLength: -1}
	})
}

func (w *pipedWriter) Write(data []byte) (int, error) {
	w.WriteHeader(http.StatusOK)
	return w.sink.Write(data)
}

func (w *pipedWriter) Flush() { w.WriteHeader(http.StatusOK) }
