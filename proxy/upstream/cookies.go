package upstream

import (
	"net/http"
	"strings"
	"time"
)

// maxCookieBytes keeps a relay's session id, which holds them, within the header limits of clients and proxies.
const maxCookieBytes = 2048

// Cookies returns the Cookie header with which to continue a session that began with this response.
// A load balancer may need it to send the session's requests to the same instance.
func Cookies(response http.Header) string {
	var pairs []string
	size := 0
	for _, cookie := range (&http.Response{Header: response}).Cookies() {
		deleted := cookie.MaxAge < 0 || (cookie.MaxAge == 0 && !cookie.Expires.IsZero() && cookie.Expires.Before(time.Now()))
		pair := (&http.Cookie{Name: cookie.Name, Value: cookie.Value, Quoted: cookie.Quoted}).String()
		if !deleted && size+len(pair) <= maxCookieBytes {
			size += len(pair)
			pairs = append(pairs, pair)
		}
	}
	return strings.Join(pairs, "; ")
}
