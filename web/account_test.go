package web

import (
	"maps"
	"net/http"
	"net/url"
	"strings"
	"testing"
	"time"

	"github.com/golang-jwt/jwt/v5"

	"toolgate/models"
	"toolgate/models/storetest"
	"toolgate/proxy"
	"toolgate/web/ops"
)

func credentials(email, password string) url.Values {
	return url.Values{"email": {email}, "password": {password}}
}

func TestSignUpNamesWhatIsWrongAndKeepsTheForm(t *testing.T) {
	storetest.Each(t, func(t *testing.T, config models.Config) {
		s := newSite(t, config)
		s.member("taken@example.com", "Acme")
		for _, attempt := range []struct {
			email, password, message string
			status                   int
		}{
			{"not an address", testPassword, "Enter an email address", 422},
			{"new@example.com", "tiny-pw", "at least 8 characters", 422},
			{" TAKEN@example.com ", testPassword, "already an account", 409},
		} {
			form := credentials(attempt.email, attempt.password)
			form.Set("team", "Typed name")
			s.nobody().submit("/signup", form).is(attempt.status).has(attempt.message, "Typed name", attempt.email).lacks(attempt.password)
		}
		if slug := s.member("second@example.com", "Acme").actor.Team.Slug; !strings.HasPrefix(slug, "acme-") {
			t.Errorf("a second team of the same name has the slug %q", slug)
		}
		user, err := s.store.UserByEmail(t.Context(), "second@example.com")
		must(t, err)
		if !strings.HasPrefix(user.PasswordHash, "$argon2id$") {
			t.Errorf("the password is stored as %q", user.PasswordHash)
		}
	})
}

func TestSignInRevealsNoAccountAndIsThrottled(t *testing.T) {
	s := newSite(t, storetest.SQLite(t))
	s.member("owner@example.com", "Acme")
	wrong := s.nobody().submit("/login", credentials("owner@example.com", "wrong password")).is(http.StatusUnauthorized)
	unknown := s.nobody().submit("/login", credentials("other@example.com", "wrong password")).is(http.StatusUnauthorized)
	if wrong.body != strings.ReplaceAll(unknown.body, "other@", "owner@") {
		t.Error("a wrong password and an unknown address are answered differently")
	}
	for range 9 {
		s.nobody().submit("/login", credentials("owner@example.com", "wrong password")).is(http.StatusUnauthorized)
	}
	s.nobody().submit("/login", credentials("owner@example.com", testPassword)).is(http.StatusTooManyRequests).has("Try again in 15 min")
	s.clock.Advance(15 * time.Minute)
	s.nobody().submit("/login", credentials(" Owner@Example.com", testPassword)).is(http.StatusSeeOther)
}

func TestSignInLeadsOnlyToOwnPages(t *testing.T) {
	s := newSite(t, storetest.SQLite(t))
	s.member("owner@example.com", "Acme")
	for next, want := range map[string]string{"/t/acme/audit?verdict=deny": "/t/acme/audit?verdict=deny",
		"/oauth/authorize?redirect_uri=https://a.example/../b": "/oauth/authorize?redirect_uri=https://a.example/../b",
		"/account": "/account", "/invitations/x": "/invitations/x", "/accountant": "/", `/t/\elsewhere.example`: "/",
		"//elsewhere.example": "/", "https://elsewhere.example/t/": "/", `/t/..//elsewhere.example`: "/"} {
		form := credentials("owner@example.com", testPassword)
		form.Set("next", next)
		if got := s.nobody().submit("/login", form).header.Get("Location"); got != want {
			t.Errorf("next=%s leads to %q, want %q", next, got, want)
		}
	}
}

func TestAnEndedSignInLeadsBackToThePage(t *testing.T) {
	s := newSite(t, storetest.SQLite(t))
	owner := s.member("owner@example.com", "Acme")
	arrive := func(redirect answer, from string) answer {
		request := owner.request(http.MethodGet, redirect.is(http.StatusSeeOther).header.Get("Location"), nil)
		request.Header.Set("Referer", "http://"+request.Host+from)
		return owner.send(request).is(http.StatusOK)
	}
	arrive(owner.submit("/logout", nil), owner.path("agents")).lacks("has ended", owner.path())
	late := owner.submit(owner.path("agents"), url.Values{"name": {"Laptop"}})
	arrive(late, owner.path("agents")).has("Your session has ended", `name="next" value="/t/acme/agents"`)
	arrive(late, owner.path("tools", "tool_1", "rule")).has("Your session has ended", `name="next" value=""`)
	arrive(late, "/signup").lacks("has ended")
}

func TestSessionCookieCanBeRevokedAndNotForged(t *testing.T) {
	s := newSite(t, storetest.SQLite(t))
	owner := s.member("owner@example.com", "Acme")
	var claims jwt.RegisteredClaims
	_, _, err := jwt.NewParser().ParseUnverified(owner.cookies["toolgate_session"], &claims)
	must(t, err)
	unsigned, err := jwt.NewWithClaims(jwt.SigningMethodNone, claims).SignedString(jwt.UnsafeAllowNoneSignatureType)
	must(t, err)
	otherKey, err := jwt.NewWithClaims(jwt.SigningMethodHS256, claims).SignedString([]byte("another key"))
	must(t, err)
	for _, forged := range []string{unsigned, otherKey} {
		forger := s.nobody()
		forger.cookies["toolgate_session"] = forged
		forger.visit(owner.path()).is(http.StatusSeeOther)
	}

	owner.follow(owner.visit("/signup")).has("Get started")
	thief := s.nobody()
	thief.cookies = maps.Clone(owner.cookies)
	thief.visit(owner.path()).is(http.StatusOK)
	owner.submit("/logout", nil).is(http.StatusSeeOther)
	thief.visit(owner.path()).is(http.StatusSeeOther)

	owner.submit("/login", credentials("owner@example.com", testPassword))
	owner.visit(owner.path()).is(http.StatusOK)
	s.clock.Advance(15 * 24 * time.Hour)
	owner.visit(owner.path()).is(http.StatusSeeOther)
}

func TestSignUpSwitchAndThrottleCoverFormAndAPI(t *testing.T) {
	const body = `{"email":"api@example.com","password":"` + testPassword + `","team":"API"}`
	closed := newSite(t, storetest.SQLite(t), func(_ *proxy.Config, settings *ops.Settings) { settings.SignUpOpen = false })
	closed.nobody().submit("/signup", credentials("form@example.com", testPassword)).is(http.StatusForbidden)
	closed.nobody().api("POST /signup", body).is(http.StatusForbidden).has("Sign-up is closed")

	busy := newSite(t, storetest.SQLite(t), func(_ *proxy.Config, settings *ops.Settings) { settings.SignUpsPerHour = 1 })
	busy.member("form@example.com", "Form")
	busy.nobody().api("POST /signup", body).is(http.StatusTooManyRequests)
}

func TestHostAndCookiesFollowThePublicURL(t *testing.T) {
	local := newSite(t, storetest.SQLite(t)).nobody()
	rebound := local.request(http.MethodGet, "/login", nil)
	rebound.Host = "rebound.example:8080"
	local.send(rebound).is(http.StatusForbidden)

	public := newSite(t, storetest.SQLite(t), func(config *proxy.Config, _ *ops.Settings) {
		config.Site = proxy.Site{PublicURL: "https://gate.example.com"}
	})
	cookie := public.nobody().submit("/signup", credentials("owner@example.com", testPassword)).header.Get("Set-Cookie")
	for _, part := range []string{"__Host-", "Secure", "HttpOnly", "SameSite=Lax"} {
		if !strings.Contains(cookie, part) {
			t.Errorf("the cookie lacks %s: %s", part, cookie)
		}
	}
	owner := public.member("second@example.com", "Second")
	owner.visit(owner.path("agents", owner.withShop("Laptop").ID)).has("https://gate.example.com/mcp/second").lacks("cannot reach it")
}
