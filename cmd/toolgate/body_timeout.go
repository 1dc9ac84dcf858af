package main

import (
	"io"
	"net/http"
	"time"
)

// bytesPerExtraSecond is the slowest pace at which a large body may arrive.
const bytesPerExtraSecond = 64 << 10

// limitBodyTime cuts off slow senders. It comes before everything else, because net/http waits
// even for the body of a request that has been refused. It lifts the deadline itself at the body's end.
func limitBodyTime(timeout time.Duration, next http.Handler) http.Handler {
	return http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		if r.ContentLength != 0 {
			body := timedBody{r.Body, http.NewResponseController(w), time.Now().Add(timeout)}
			body.extend(0)
			if r.ContentLength < 0 || r.ContentLength > bytesPerExtraSecond {
				r = r.WithContext(r.Context()) // a copy, since the server goes by its own request's body
				r.Body = new(body)
			}
		}
		next.ServeHTTP(w, r)
	})
}

type timedBody struct {
	io.ReadCloser
	control  *http.ResponseController
	deadline time.Time
}

func (b *timedBody) extend(bytes int) {
	b.deadline = b.deadline.Add(time.Duration(bytes) * time.Second / bytesPerExtraSecond)
	_ = b.control.SetReadDeadline(b.deadline) // if the connection is gone, the read says so
}

func (b *timedBody) Read(buffer []byte) (int, error) {
	n, err := b.ReadCloser.Read(buffer)
	if err == nil {
		b.extend(n)
	}
	return n, err
}
