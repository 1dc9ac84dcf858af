package connector

import (
	"net/http"
	"sync"

	"toolgate/proxy/upstream"
	"toolgate/proxy/wire"
)

// maxSessionCookies bounds the memory for sessions that are never ended.
const maxSessionCookies = 4096

// sessionCookies keeps the cookies with which a load balancer pins each session. They stay on
// this network, since one may also stand for a credential that Toolgate must not see.
type sessionCookies struct {
	mu        sync.Mutex
	bySession map[string]string
}

func (c *sessionCookies) addTo(request upstream.Request) {
	session := request.Header.Get(wire.HeaderSession)
	c.mu.Lock()
	defer c.mu.Unlock()
	if cookies := c.bySession[session]; cookies != "" {
		request.Header.Set("Cookie", cookies)
	}
	if request.Method == http.MethodDelete {
		delete(c.bySession, session)
	}
}

func (c *sessionCookies) keep(response http.Header) {
	session := response.Get(wire.HeaderSession)
	cookies := upstream.Cookies(response)
	if session == "" || cookies == "" {
		return
	}
	c.mu.Lock()
	defer c.mu.Unlock()
	if c.bySession == nil || len(c.bySession) >= maxSessionCookies {
		c.bySession = map[string]string{}
	}
	if c.bySession[session] == "" {
		c.bySession[session] = cookies
	}
}
