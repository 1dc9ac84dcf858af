package web

import (
	"fmt"
	"net/http"
	"net/url"

	"toolgate/models"
	"toolgate/proxy/upstream/oauthtest"
)

// tracker starts an OAuth-protected server on the site's clock.
func (s *testSite) tracker(options oauthtest.Options) *oauthtest.Server {
	options.Now = s.clock.Now
	return oauthtest.Start(s.t, options)
}

// addTracker registers it, with further fields such as `,"personal":true`.
func (v *visitor) addTracker(tracker *oauthtest.Server, more string) answer {
	return v.api("POST /servers", fmt.Sprintf(`{"name":"Tracker","url":%q%s}`, tracker.URL, more))
}

func (v *visitor) authorizationURL() *url.URL {
	v.t.Helper()
	address, err := url.Parse(decoded[struct {
		URL string `json:"authorization_url"`
	}](v.api("POST /servers/tracker/connect", "").is(http.StatusCreated)).URL)
	must(v.t, err)
	return address
}

// comeBack takes the browser from the redirect URI to the page that says how it went.
func (v *visitor) comeBack(callback *url.URL) answer {
	v.t.Helper()
	return v.follow(v.visit(v.visit(callback.RequestURI()).is(http.StatusSeeOther).header.Get("Location")))
}

func (v *visitor) connectAs(account string) answer {
	v.t.Helper()
	return v.comeBack(oauthtest.Allow(v.t, v.authorizationURL().String(), account)).has("Tracker is connected.")
}

func (v *visitor) agentToken(name string) string {
	v.t.Helper()
	return decoded[agentKeys](v.api("POST /agents", fmt.Sprintf(`{"name":%q}`, name)).is(http.StatusCreated)).Token
}

// track calls one of the tracker's tools through the hub.
func (v *visitor) track(token, tool string) answer {
	return v.callAt("", token, "tracker__"+tool, "{}")
}

type connectionRow struct{ ID, Member, Health string }

func (v *visitor) connectionsTo(slug string) []connectionRow {
	v.t.Helper()
	return decoded[struct{ Connections []connectionRow }](
		v.api("GET /servers/"+slug+"/connections", "").is(http.StatusOK).lacks(oauthtest.TokenPrefix)).Connections
}

// onReplica returns the same person at another replica.
func (v *visitor) onReplica(config models.Config) *visitor {
	other := *v
	other.testSite = newSite(v.t, config)
	return &other
}

func counted(s *testSite, tracker *oauthtest.Server, what string, want int) {
	s.t.Helper()
	if got := tracker.Count(what); got != want {
		s.t.Errorf("the server got %s %d times, want %d", what, got, want)
	}
}
