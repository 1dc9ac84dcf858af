package web

import (
	"fmt"
	"net/http"
	"strings"
	"sync"
	"sync/atomic"
	"testing"
	"time"

	"github.com/pquerna/otp/totp"

	"toolgate/models"
	"toolgate/models/storetest"
	"toolgate/proxy"
	"toolgate/web/ops"
	"toolgate/web/ops/accounts"
	"toolgate/web/ops/alerts/mailtest"
)

const newPassword = "a brand new password"

func (v *visitor) confirmed(box *mailtest.Postbox) *visitor {
	v.t.Helper()
	v.follow(v.submit(accounts.VerifyPath, v.mailed(box, v.actor.Member.Email, "Confirm"))).has("address confirmed")
	return v
}

func TestVerificationNeedsTheLinkAndTheSignIn(t *testing.T) {
	box := mailtest.New(t)
	s := newSite(t, storetest.SQLite(t), mailTo(box))
	owner := s.member("owner@example.com", "Acme")
	other := s.member("other@example.com", "Other")
	link := s.mailed(box, "owner@example.com", "Confirm")
	s.nobody().visit(accounts.VerifyPath + "?" + link.Encode()).is(http.StatusSeeOther)
	other.submit(accounts.VerifyPath, link).is(http.StatusNotFound)
	other.visit("/account").has("not confirmed")
	owner.visit(accounts.VerifyPath + "?" + link.Encode()).is(http.StatusOK)
	s.clock.Advance(24 * time.Hour)
	owner.submit(accounts.VerifyPath, link).is(http.StatusNotFound)
	owner.visit(owner.path()).has("Confirm your email address")
	owner.follow(owner.submit("/account/verification", nil)).has("on its way")
	owner.confirmed(box).visit(owner.path()).lacks("Confirm your email address")
}

func TestAResetLinkWorksOnceAndRevealsNoAccount(t *testing.T) {
	storetest.Each(t, func(t *testing.T, config models.Config) {
		box := mailtest.New(t)
		s := newSite(t, config, mailTo(box))
		owner := s.member("owner@example.com", "Acme").confirmed(box)
		for i := range 4 {
			forged := s.nobody().form("/forgot", fields("email", " Owner@example.com"))
			forged.Host = "elsewhere.example"
			known := s.nobody().send(forged)
			unknown := s.nobody().submit("/forgot", fields("email", " Other@example.com"))
			known.is([]int{200, 200, 200, 429}[i])
			if known.status != unknown.status || known.body != strings.ReplaceAll(unknown.body, "Other@", "Owner@") {
				t.Error("a known and an unknown address are answered differently")
			}
		}
		link := s.mailed(box, "owner@example.com", "Reset")
		spare := s.mailed(box, "owner@example.com", "Reset")
		if letter, found := box.Take("other@example.com", ""); found {
			t.Errorf("an address without an account got %+v", letter)
		}
		for range 11 {
			s.nobody().submit("/login", credentials("owner@example.com", "forgotten"))
		}
		s.nobody().visit(accounts.ResetPath + "?" + link.Encode()).is(http.StatusOK).lacks("never confirmed")
		s.nobody().submit(accounts.ResetPath, with(link, "password", "short")).is(http.StatusUnprocessableEntity)
		s.nobody().submit(accounts.ResetPath, with(link, "password", newPassword)).is(http.StatusOK)
		s.nobody().submit(accounts.ResetPath, link).is(http.StatusNotFound)
		s.nobody().submit(accounts.ResetPath, with(spare, "password", testPassword)).is(http.StatusNotFound)
		owner.visit("/account").is(http.StatusSeeOther)
		owner.api("GET /team", "").is(http.StatusOK)
		s.nobody().submit("/login", credentials("owner@example.com", testPassword)).is(http.StatusUnauthorized)
		s.nobody().submit("/login", credentials("owner@example.com", newPassword)).is(http.StatusSeeOther)
		s.mailed(box, "owner@example.com", "Your password was reset")

		s.clock.Advance(time.Hour)
		box.Take("owner@example.com", "Reset your")
		s.nobody().submit("/forgot", fields("email", "owner@example.com")).is(http.StatusOK)
		late := accounts.ResetPath + "?" + s.mailed(box, "owner@example.com", "Reset your").Encode()
		s.nobody().visit(late).is(http.StatusOK)
		s.clock.Advance(time.Hour)
		s.nobody().visit(late).is(http.StatusNotFound).has("has expired")
	})
}

func TestNoLinkIsMailedWhereOnlyTheHostHeaderCouldPlaceIt(t *testing.T) {
	box := mailtest.New(t)
	s := newSite(t, storetest.SQLite(t), mailTo(box), func(config *proxy.Config, _ *ops.Settings) { config.Site = proxy.Site{} })
	s.member("owner@example.com", "Acme")
	s.nobody().submit("/forgot", fields("email", "owner@example.com")).is(http.StatusConflict).has("reset-password")
	s.ops.Mail.Wait()
	if letter, found := box.Take("", ""); found {
		t.Errorf("this was sent: %+v", letter)
	}
}

func TestAResetTakesAnAccountBackFromWhoeverMadeIt(t *testing.T) {
	box := mailtest.New(t)
	s := newSite(t, storetest.SQLite(t), mailTo(box))
	squatter := s.member("holder@example.com", "Acme")
	agent := squatter.withShop("Planted")
	squatter.submit("/account/totp/begin", fields("confirm", testPassword)).
		is(http.StatusUnprocessableEntity).
		has("Confirm your email address first")
	s.nobody().submit("/forgot", fields("email", "holder@example.com"))
	s.nobody().submit(accounts.ResetPath, with(s.mailed(box, "holder@example.com", "Reset"), "password", testPassword)).is(http.StatusOK)
	squatter.visit("/account").is(http.StatusSeeOther)
	squatter.api("GET /team", "").is(http.StatusUnauthorized)
	squatter.call(agent.Token, "list_orders", `{}`).is(http.StatusUnauthorized)
	s.signedInAs("holder@example.com").visit("/account").has("address confirmed")
}

func TestChangingThePasswordAndRevokingSignIns(t *testing.T) {
	storetest.Each(t, func(t *testing.T, config models.Config) {
		s := newSite(t, config)
		owner := s.member("owner@example.com", "Acme")
		phone := s.signedInAs("owner@example.com")
		tablet := s.signedInAs("owner@example.com")
		revoke := "/account/sign-ins/" + phone.settled().ID + "/revoke"
		owner.visit("/account").has(revoke, "this browser")
		owner.follow(owner.submit(revoke, nil)).lacks(revoke)
		phone.visit("/account").is(http.StatusSeeOther)
		tablet.visit("/account").is(http.StatusOK)
		owner.submit("/account/sign-ins/revoke", nil)
		tablet.visit("/account").is(http.StatusSeeOther)

		phone = s.signedInAs("owner@example.com")
		phone.submit("/account/password", fields("current", "a guess", "password", newPassword)).
			is(http.StatusUnprocessableEntity).
			has("not your current password")
		owner.follow(owner.submit("/account/password", fields("current", testPassword, "password", newPassword))).has("is changed")
		phone.visit("/account").is(http.StatusSeeOther)
		s.nobody().submit("/login", credentials("owner@example.com", newPassword)).is(http.StatusSeeOther)
	})
}

func TestRacingGuessesShareOneAllowanceAcrossReplicas(t *testing.T) {
	storetest.Each(t, func(t *testing.T, config models.Config) {
		replicas := []*testSite{newSite(t, config), newSite(t, config)}
		replicas[0].member("owner@example.com", "Acme")
		var guesses sync.WaitGroup
		var checked atomic.Int64
		for i := range 16 {
			guesses.Go(func() {
				if replicas[i%2].nobody().
					submit("/login", credentials("owner@example.com", fmt.Sprint("guess ", i))).
					status != http.StatusTooManyRequests {
					checked.Add(1)
				}
			})
		}
		guesses.Wait()
		if checked.Load() != 10 {
			t.Errorf("%d guesses were checked, want 10", checked.Load())
		}
	})
}

// authenticator is a phone, whose every code is from a later time step.
type authenticator struct {
	*testSite
	secret   string
	recovery []string
}

func (a authenticator) code() string {
	a.clock.Advance(30 * time.Second)
	code, err := totp.GenerateCode(a.secret, a.clock.Now())
	must(a.t, err)
	return code
}

const recoveryCodesShown = `id="recovery-codes"[^>]*>([^<]+)`

func (v *visitor) withAuthenticator() authenticator {
	v.t.Helper()
	phone := authenticator{testSite: v.testSite}
	phone.secret = v.follow(v.submit("/account/totp/begin", fields("confirm", testPassword))).found(`id="totp-secret"[^>]*>([^<]+)`)
	phone.recovery = strings.Fields(v.follow(v.submit("/account/totp", fields("code", phone.code()))).found(recoveryCodesShown))
	return phone
}

// enterCode answers the page that asks for a code.
func (v *visitor) enterCode(asked answer, code string) answer {
	v.t.Helper()
	return v.submit("/login/code", fields("code", code, "challenge", asked.found(`name="challenge" value="([^"]+)"`), "next",
		asked.found(`name="next" value="([^"]*)"`)))
}

func TestTwoStepSignIn(t *testing.T) {
	storetest.Each(t, func(t *testing.T, config models.Config) {
		box := mailtest.New(t)
		s := newSite(t, config, mailTo(box))
		owner := s.member("owner@example.com", "Acme").confirmed(box)
		earlier := s.signedInAs("owner@example.com")
		owner.submit("/account/totp/begin", fields("confirm", "a guess")).is(http.StatusUnprocessableEntity)
		owner.submit("/account/totp/begin", fields("confirm", testPassword)).leadsTo("/account/totp")
		earlier.visit("/account/totp").leadsTo("/account")
		owner.submit("/account/totp", fields("code", "abcdef")).is(http.StatusUnprocessableEntity)
		phone := owner.withAuthenticator()
		earlier.visit("/account").is(http.StatusSeeOther)
		owner.visit("/account/totp").leadsTo("/account")

		const next = "/oauth/authorize?client_id=a&state=b"
		signIn := func(code string) answer {
			v := s.nobody()
			asked := v.submit("/login", with(credentials("owner@example.com", testPassword), "next", next)).is(http.StatusOK)
			v.visit("/account").is(http.StatusSeeOther)
			return v.enterCode(asked, code)
		}
		for _, code := range []string{phone.code(), strings.ToUpper(phone.recovery[0])} {
			signIn(code).leadsTo(next)
			signIn(code).is(http.StatusUnprocessableEntity).has("has been used")
		}
		owner.visit("/account").has("9 recovery codes left").lacks(phone.recovery[1])

		s.clock.Advance(5 * time.Minute)
		for range 5 {
			signIn("abcdef").is(http.StatusUnprocessableEntity)
		}
		signIn(phone.code()).is(http.StatusTooManyRequests)
		s.clock.Advance(5 * time.Minute)
		renewed := owner.follow(owner.submit("/account/totp/codes", fields("confirm", testPassword, "code", phone.code()))).
			found(recoveryCodesShown)
		signIn(phone.recovery[1]).is(http.StatusUnprocessableEntity)

		halfway := s.nobody().submit("/login", credentials("owner@example.com", testPassword))
		s.nobody().submit("/forgot", fields("email", "owner@example.com"))
		s.nobody().
			submit(accounts.ResetPath, with(s.mailed(box, "owner@example.com", "Reset your"), "password", testPassword)).
			is(http.StatusOK)
		s.nobody().enterCode(halfway, phone.code()).is(http.StatusUnauthorized)
		owner.enterCode(owner.submit("/login", credentials("owner@example.com", testPassword)), strings.Fields(renewed)[0]).leadsTo("/")
		owner.settled()
		owner.submit("/account/totp/off", fields("confirm", testPassword, "code", "abcdef")).is(http.StatusUnprocessableEntity)
		owner.follow(owner.submit("/account/totp/off", fields("confirm", testPassword, "code", phone.code()))).has("is off")
		s.signedInAs("owner@example.com")
	})
}
