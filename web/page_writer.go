package web

import (
	"bytes"
	"context"
	"fmt"

	"github.com/a-h/templ"
	"github.com/labstack/echo/v4"
)

// maxHeldPageBytes is how much of a page is built before any is sent.
const maxHeldPageBytes = 1 << 20

// render builds the whole answer first, so that a failure cannot leave half a page. Only a very large one is sent as it is built.
func render(ctx context.Context, c echo.Context, status int, component templ.Component) error {
	page := &pageWriter{response: c.Response(), status: status}
	if err := component.Render(ctx, page); err != nil {
		return fmt.Errorf("render page: %w", err)
	}
	return page.send()
}

type pageWriter struct {
	response *echo.Response
	status   int
	held     bytes.Buffer
}

func (p *pageWriter) Write(data []byte) (int, error) {
	p.held.Write(data)
	if p.held.Len() < maxHeldPageBytes {
		return len(data), nil
	}
	return len(data), p.send()
}

func (p *pageWriter) send() error {
	if !p.response.Committed {
		p.response.Header().Set(echo.HeaderContentType, echo.MIMETextHTMLCharsetUTF8)
		p.response.WriteHeader(p.status)
	}
	_, err := p.held.WriteTo(p.response)
	return err
}
