package web

import (
	"bytes"
	"context"
	"fmt"

	"github.com/a-h/templ"
	"github.com/labstack/echo/v4"

	"toolgate/web/internal/turns"
)

const (
	// maxHeldPageBytes is how much of a page is built before any is sent.
	maxHeldPageBytes = 1 << 20
	// longPageBytes is what a longer page counts as, since its size is not known yet.
	longPageBytes = 4 << 20
)

// render builds the whole answer first, so that a failure cannot leave half a page. Only a very large one is sent as it is built.
func render(ctx context.Context, c echo.Context, status int, component templ.Component) error {
	page := &pageWriter{context: c, status: status}
	if err := component.Render(ctx, page); err != nil {
		return fmt.Errorf("render page: %w", err)
	}
	return page.send()
}

type pageWriter struct {
	context echo.Context
	status  int
	held    bytes.Buffer
}

func (p *pageWriter) Write(data []byte) (int, error) {
	p.held.Write(data)
	if p.held.Len() < maxHeldPageBytes {
		return len(data), nil
	}
	return len(data), p.send()
}

func (p *pageWriter) send() error {
	response := p.context.Response()
	if !response.Committed {
		size := p.held.Len()
		if size >= maxHeldPageBytes {
			size = longPageBytes
		}
		if err := turns.CountReply(p.context, size); err != nil {
			return err
		}
		response.Header().Set(echo.HeaderContentType, echo.MIMETextHTMLCharsetUTF8)
		response.WriteHeader(p.status)
	}
	_, err := p.held.WriteTo(response)
	return err
}
