package web

import (
	"regexp"
	"strings"

	"github.com/labstack/echo/v4"
)

// maxNextBytes leaves room for an OAuth client's authorization request.
const maxNextBytes = 8 << 10

var returnablePath = regexp.MustCompile(`^/(t/.+|invitations/.+|account(/.*)?|oauth/authorize)$`)

// nextPage returns the page to show once the visitor is signed in. Only Toolgate's
// own pages can follow, so no link can send anyone to another site.
func nextPage(c echo.Context) string {
	next := c.FormValue("next")
	path, _, _ := strings.Cut(next, "?")
	if !returnablePath.MatchString(path) || strings.Contains(path, "/..") || strings.Contains(path, `\`) ||
		strings.ContainsAny(next, "\r\n\t") || len(next) > maxNextBytes {
		return "/"
	}
	return next
}
