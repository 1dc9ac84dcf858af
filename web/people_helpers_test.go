package web

import (
	"fmt"
	"html"
	"net/http"
	"net/mail"
	"net/url"
	"regexp"
	"strings"
	"testing"

	gomail "github.com/wneessen/go-mail"

	"toolgate/models"
	"toolgate/models/storetest"
	"toolgate/proxy"
	"toolgate/web/internal/apikeys"
	"toolgate/web/ops"
	"toolgate/web/ops/alerts"
	"toolgate/web/ops/alerts/mailtest"
)

func mailTo(box *mailtest.Postbox) func(*proxy.Config, *ops.Settings) {
	return func(config *proxy.Config, settings *ops.Settings) {
		config.Site = proxy.Site{PublicURL: origin}
		settings.Mailer = &alerts.Mailer{Host: box.Address.IP.String(), From: &mail.Address{Address: "gate@example.com"},
			Options: []gomail.Option{gomail.WithPort(box.Address.Port), gomail.WithTLSPolicy(gomail.NoTLS)}}
	}
}

// mailed returns the token in the link of a letter that must have come.
func (s *testSite) mailed(box *mailtest.Postbox, to, words string) url.Values {
	s.t.Helper()
	s.ops.Mail.Wait()
	letter, found := box.Take(to, words)
	if !found || !strings.HasPrefix(letter.Link(), origin+"/") {
		s.t.Fatalf("%s got no mail with %q and a link to this site: %+v", to, words, letter)
	}
	return s.queryOf(letter.Link())
}

func (s *testSite) queryOf(link string) url.Values {
	s.t.Helper()
	address, err := url.Parse(link)
	must(s.t, err)
	return address.Query()
}

func with(values url.Values, pairs ...string) url.Values {
	for i := 0; i < len(pairs); i += 2 {
		values.Set(pairs[i], pairs[i+1])
	}
	return values
}

func fields(pairs ...string) url.Values { return with(url.Values{}, pairs...) }

// found returns what a pattern's one group matches in the body.
func (a answer) found(pattern string) string {
	a.t.Helper()
	match := regexp.MustCompile(pattern).FindStringSubmatch(a.body)
	if match == nil {
		a.t.Fatalf("%s lacks %s: %.3000s", a.route, pattern, a.body)
	}
	return html.UnescapeString(match[1])
}

func (a answer) leadsTo(want string) answer {
	a.t.Helper()
	if got := a.is(http.StatusSeeOther).header.Get("Location"); got != want {
		a.t.Fatalf("%s leads to %.200q, want %.200q", a.route, got, want)
	}
	return a
}

// settled takes up the sign-in that the visitor has just been given.
func (v *visitor) settled() models.SignIn {
	v.t.Helper()
	signIn, err := v.currentSignIn(v.request(http.MethodGet, "/", nil))
	must(v.t, err)
	v.csrf = v.Site.cookies.CSRFToken(signIn.ID)
	return signIn
}

// enter makes a signed-in visitor act in a team, with a key of their own.
func (v *visitor) enter(slug string) *visitor {
	v.t.Helper()
	var err error
	v.actor, err = v.ops.Members.ActorForSignIn(v.t.Context(), v.settled(), slug)
	must(v.t, err)
	return v.withOwnKey()
}

func (v *visitor) withOwnKey() *visitor {
	v.t.Helper()
	var err error
	_, v.key, err = v.ops.APIKeys.CreateAPIKey(v.t.Context(), v.actor, apikeys.KeySpec{Name: "Key of " + v.actor.Team.Slug})
	must(v.t, err)
	return v
}

func (v *visitor) newKey(spec string) string {
	v.t.Helper()
	return v.api("POST /api-keys", spec).is(http.StatusCreated).found(`"api_key":"(\w+)"`)
}

func (s *testSite) signedInAs(email string) *visitor {
	s.t.Helper()
	v := s.nobody()
	v.submit("/login", credentials(email, testPassword)).is(http.StatusSeeOther)
	v.settled()
	return v
}

// plainOwner signs up on a site of their own.
func plainOwner(t *testing.T) *visitor {
	return newSite(t, storetest.SQLite(t)).member("owner@example.com", "Acme")
}

// invite returns the token of an invitation that is not mailed.
func (v *visitor) invite(email string, role models.Role) url.Values {
	v.t.Helper()
	return v.queryOf(
		v.api("POST /invitations", fmt.Sprintf(`{"email":%q,"role":%q}`, email, role)).is(http.StatusCreated).found(`"link":"([^"]+)"`))
}

// teammate brings a new person into the team, as people do it.
func (v *visitor) teammate(email string, role models.Role) *visitor {
	v.t.Helper()
	guest := v.nobody()
	guest.submit("/invitations/signup", with(v.invite(email, role), "password", testPassword)).leadsTo(v.path())
	return guest.enter(v.actor.Team.Slug)
}

// addMember adds a member who never signs in, which spares hashing a password.
func (v *visitor) addMember(role models.Role) (member models.Member) {
	v.t.Helper()
	must(v.t, v.store.Write(v.t.Context(), v.actor.Team.ID, func(tx *models.TeamTx) error {
		user := models.User{Email: models.NewID(canary) + "@example.com"}
		must(v.t, tx.CreateUser(&user))
		member = models.Member{UserID: user.ID, Role: role}
		return tx.CreateMember(&member)
	}))
	return member
}

func (v *visitor) newAgent(spec string) agentKeys {
	v.t.Helper()
	return decoded[agentKeys](v.api("POST /agents", spec).is(http.StatusCreated))
}
