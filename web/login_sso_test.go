package web

import (
	"net/http"
	"net/url"
	"strings"
	"testing"
	"time"

	"toolgate/models"
	"toolgate/models/storetest"
	"toolgate/proxy"
	"toolgate/web/ops"
	"toolgate/web/ops/alerts/mailtest"
	"toolgate/web/ops/members"
	"toolgate/web/ops/sso"
	"toolgate/web/ops/sso/ssotest"
)

func signOnWith(provider *ssotest.Provider) func(*proxy.Config, *ops.Settings) {
	return func(_ *proxy.Config, settings *ops.Settings) {
		settings.SSO = &sso.Provider{Name: "Acme ID", Issuer: provider.URL, ClientID: ssotest.ClientID, ClientSecret: ssotest.ClientSecret}
	}
}

// atProvider goes to the provider, and returns the path that it sends the browser back to.
func (v *visitor) atProvider(next string) string {
	v.t.Helper()
	request, err := http.NewRequestWithContext(v.t.Context(), http.MethodGet,
		v.visit("/login/sso?next="+url.QueryEscape(next)).is(http.StatusSeeOther).header.Get("Location"), nil)
	must(v.t, err)
	response, err := http.DefaultTransport.RoundTrip(request)
	must(v.t, err)
	defer response.Body.Close()
	return strings.TrimPrefix(response.Header.Get("Location"), origin)
}

func (v *visitor) signOn(next string) answer { return v.visit(v.atProvider(next)) }

func vouchedFor(subject, email string) ssotest.Claims {
	return ssotest.Claims{"sub": subject, "email": email, "email_verified": true}
}

func TestSingleSignOnTrustsOnlyASoundTokenWithAVerifiedAddress(t *testing.T) {
	provider := ssotest.New(t)
	s := newSite(t, storetest.SQLite(t), signOnWith(provider))
	for name, c := range map[string]struct {
		token, userInfo ssotest.Claims
		status          int
	}{
		"google":         {ssotest.Claims{"email_verified": true}, nil, 303},
		"okta":           {ssotest.Claims{}, ssotest.Claims{"email": "okta@example.com", "email_verified": true}, 303},
		"entra":          {ssotest.Claims{"xms_edov": true}, nil, 303},
		"string":         {ssotest.Claims{"email_verified": "true"}, nil, 303},
		"unverified":     {ssotest.Claims{"email_verified": "false", "xms_edov": true}, nil, 401},
		"entra-bare":     {ssotest.Claims{}, ssotest.Claims{"email": "entra-bare@example.com"}, 401},
		"entra-foreign":  {ssotest.Claims{"xms_edov": false}, nil, 401},
		"look-alike":     {ssotest.Claims{"email_verified": true, "email": "o\u212ata@example.com"}, nil, 401},
		"other-userinfo": {ssotest.Claims{}, vouchedFor("someone-else", "else@example.com"), 502},
		"other-nonce":    {ssotest.Claims{"email_verified": true, "nonce": "replayed"}, nil, 502},
		"other-audience": {ssotest.Claims{"email_verified": true, "aud": "another-client"}, nil, 502},
		"other-issuer":   {ssotest.Claims{"email_verified": true, "iss": "https://elsewhere.example"}, nil, 502},
		"expired":        {ssotest.Claims{"email_verified": true, "exp": 1}, nil, 502},
	} {
		c.token["sub"] = name
		if c.token["email"] == nil {
			c.token["email"] = name + "@example.com"
		}
		provider.Says(c.token, c.userInfo)
		v := s.nobody()
		if got := v.signOn("").status; got != c.status || (v.visit("/t/"+name).status == http.StatusOK) != (got == http.StatusSeeOther) {
			t.Errorf("%s gave %d, want %d and a team only on success", name, got, c.status)
		}
	}
}

func TestSingleSignOnReturnsOnlyToItsBrowserAndToOwnPages(t *testing.T) {
	provider := ssotest.New(t)
	s := newSite(t, storetest.SQLite(t), signOnWith(provider))
	provider.Says(vouchedFor("1", "owner@example.com"), nil)
	planted := s.nobody().atProvider("")
	victim := s.nobody()
	victim.visit(planted).is(http.StatusBadRequest)
	victim.atProvider("")
	victim.visit(planted).is(http.StatusBadRequest)
	victim.visit(victim.atProvider("") + "&error=access_denied").is(http.StatusUnauthorized).has("Acme ID did not sign you in")
	victim.visit("/account").is(http.StatusSeeOther)

	s.nobody().signOn("https://elsewhere.example/t/x").leadsTo("/")
	long := "/oauth/authorize?" + strings.Repeat("scope=a&", 900)
	v := s.nobody()
	back := v.atProvider(long)
	for name, value := range v.cookies {
		if len(name+value) > 4096 {
			t.Errorf("a browser would drop the cookie %s", name)
		}
	}
	v.visit(back).leadsTo(long)

	v.settled()
	s.clock.Advance(time.Hour)
	v.submit("/account/password", fields("password", newPassword)).is(http.StatusUnprocessableEntity).has("Sign out and in again")
	s.nobody().submit("/login", credentials("owner@example.com", "")).is(http.StatusUnauthorized)
	v.signOn("")
	v.settled()
	v.submit("/account/password", fields("password", testPassword)).leadsTo("/account")
	s.signedInAs("owner@example.com")
}

func TestSingleSignOnLinksOnlyAnAccountThatIsItsHolders(t *testing.T) {
	storetest.Each(t, func(t *testing.T, config models.Config) {
		provider := ssotest.New(t)
		box := mailtest.New(t)
		s := newSite(t, config, signOnWith(provider), mailTo(box))
		phone := s.member("owner@example.com", "Acme").confirmed(box).withAuthenticator()
		provider.Says(vouchedFor("1", "Owner@Example.com"), nil)
		v := s.nobody()
		v.enterCode(v.signOn("/t/acme/agents"), phone.code()).leadsTo("/t/acme/agents")
		v.visit("/account").has("linked to Acme ID")
		provider.Says(vouchedFor("successor", "owner@example.com"), nil)
		s.nobody().signOn("").is(http.StatusConflict).has("linked to someone else")

		unconfirmed := s.member("holder@example.com", "Maybe")
		bystander := s.member("bystander@example.com", "Other")
		provider.Says(vouchedFor("2", "holder@example.com"), nil)
		v = s.nobody()
		v.signOn("").is(http.StatusConflict).has("never confirmed")
		v.visit("/t/maybe").is(http.StatusSeeOther)
		v.submit("/login", credentials("bystander@example.com", testPassword)).leadsTo("/")
		bystander.visit("/account").lacks("linked to", "address confirmed")
		s.signedInAs("holder@example.com")
		unconfirmed.visit("/account").lacks("linked to")
		v.signOn("").is(http.StatusConflict)
		v.submit("/login", credentials("holder@example.com", testPassword)).leadsTo("/")
		unconfirmed.visit("/account").has("linked to Acme ID", "address confirmed")
		provider.Says(ssotest.Claims{"sub": "2", "email": "renamed@example.com"}, nil)
		s.nobody().signOn("/t/maybe").leadsTo("/t/maybe")
	})
}

func TestSingleSignOnMakesOnlyInvitedAccountsWhereSignUpIsClosed(t *testing.T) {
	provider := ssotest.New(t)
	s := newSite(t, storetest.SQLite(t), signOnWith(provider))
	owner := s.member("owner@example.com", "Acme")
	guest := s.nobody()
	s.service.SignUpOpen = false
	provider.Says(vouchedFor("1", "guest@example.com"), nil)
	guest.signOn("").is(http.StatusForbidden).has("Sign-up is closed")
	token := owner.invite("guest@example.com", models.Viewer)
	guest.follow(guest.signOn(members.InvitationPath + "?" + token.Encode())).has("Join the team")
	guest.settled()
	guest.submit(members.InvitationPath, token).leadsTo("/t/acme")
	guest.visit("/t/guest").is(http.StatusNotFound)
}

// Okta reports false for people who came from a directory: https://github.com/sandbox-quantum/switch/pull/387
func TestAnUnverifiedAddressInATrustedDomainMakesAnAccountButEntersNone(t *testing.T) {
	provider := ssotest.New(t)
	box := mailtest.New(t)
	s := newSite(t, storetest.SQLite(t), signOnWith(provider), mailTo(box), func(_ *proxy.Config, settings *ops.Settings) {
		settings.SSO.TrustedDomains = "example.org example.com"
	})
	okta := func(subject, email string) {
		provider.Says(ssotest.Claims{"sub": subject, "email": email}, ssotest.Claims{"email": email, "email_verified": false})
	}
	for _, email := range []string{"new@other.example", "new@sub.example.com", "new@example.com.other.example"} {
		okta("1", email)
		s.nobody().signOn("").is(http.StatusUnauthorized).has("--oidc-trusted-domains")
	}
	okta("1", "New@Example.com")
	v := s.nobody()
	v.signOn("").leadsTo("/")
	v.visit("/t/new").is(http.StatusOK)
	okta("impostor", "new@example.com")
	s.nobody().signOn("").is(http.StatusConflict)

	owner := s.member("owner@example.com", "Acme").confirmed(box)
	okta("2", "owner@example.com")
	v = s.nobody()
	v.signOn("").is(http.StatusConflict).has("has not verified the address")
	v.submit("/login", credentials("owner@example.com", "a wrong guess")).is(http.StatusUnauthorized)
	v.visit("/t/acme").is(http.StatusSeeOther)
	owner.visit("/account").lacks("linked to")
	v.signOn("").is(http.StatusConflict)
	v.submit("/login", credentials("owner@example.com", testPassword)).leadsTo("/")
	s.nobody().signOn("/t/acme").leadsTo("/t/acme")
}
