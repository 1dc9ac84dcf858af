package main

import (
	"net/http"
	"net/url"
	"strings"
	"testing"
	"time"

	"github.com/pquerna/otp/totp"

	"toolgate/proxy"
	"toolgate/web/ops"
	"toolgate/web/ops/sso/ssotest"
)

func TestPeopleInABrowser(t *testing.T) {
	b := newBrowser(t)
	provider := ssotest.New(t)
	box, flags := newPostbox(t)
	acme := start(
		t,
		append(flags, "--oidc-issuer", provider.URL, "--oidc-client-id", ssotest.ClientID, "--oidc-client-secret", ssotest.ClientSecret,
			"--oidc-name", "Acme ID")...).signUp("owner@example.com")
	acme.api(http.StatusCreated, "POST /servers", `{"sample":true}`)
	signOut := func() {
		b.press("Sign out")
		b.sees("Forgot your password?")
	}

	b.open(awaitLetter(t, box, "owner@example.com", "Confirm").Link())
	b.inspect("sign-in")
	b.fill("#email", "owner@example.com")
	b.fill("#password", testPassword)
	b.press("Sign in")
	b.press("Confirm my address")
	b.sees("Your address is confirmed.")
	b.fill("#confirm", testPassword)
	b.press("Set up an authenticator")
	b.inspect("totp-setup")
	code, err := totp.GenerateCode(b.text("#totp-secret"), time.Now())
	must(t, err)
	b.fill("#code", code)
	b.press("Turn on two-step sign-in")
	recovery := strings.Fields(b.text("#recovery-codes"))
	b.inspect("account")

	b.press("Acme")
	b.press("Settings")
	b.press("Members")
	b.fill("#email", "support@example.com")
	b.fill("#groups", "support")
	b.press("Invite")
	b.sees("was emailed to support@example.com")
	box.Full.Store(true)
	b.fill("#email", "auditor@example.com")
	b.choose("#role", "viewer")
	b.press("Invite")
	copied := b.text("#invitation-link")
	box.Full.Store(false)
	b.press("What each role may do")
	b.inspect("members")

	b.open(copied)
	b.press("Sign out and continue")
	b.inspect("invitation")
	b.fill("#password", testPassword)
	b.press("Create an account and join")
	b.sees("Overview", "auditor@example.com")
	signOut()
	b.press("Forgot your password?")
	b.fill("#email", "auditor@example.com")
	b.press("Send a link")
	b.open(awaitLetter(t, box, "auditor@example.com", "Reset").Link())
	b.inspect("reset")
	b.fill("#password", "another long password")
	b.press("Set the password")
	b.sees("Your password is changed.")

	provider.Says(ssotest.Claims{"sub": "1", "email": "support@example.com", "email_verified": true}, nil)
	b.open(awaitLetter(t, box, "support@example.com", "invites you").Link())
	b.press("Continue with Acme ID")
	b.press("Join the team")
	b.sees("You have joined Acme.")
	b.inspect("member-overview")
	b.press("Agents")
	b.fill("#name", "Laptop")
	b.eval(`document.querySelector("#name").form.requestSubmit()`)
	b.sees("tga_")
	b.press("support@example.com")
	b.fill("#name", "Side project")
	b.press("Create a team")
	b.press("Side project")
	b.inspect("switcher")
	b.press("Acme")
	b.sees("Sample shop")
	signOut()

	provider.Says(ssotest.Claims{"sub": "2", "email": "owner@example.com", "xms_edov": true}, nil)
	b.press("Continue with Acme ID")
	b.inspect("code")
	b.fill("#code", recovery[0])
	b.press("Sign in")
	b.press("Settings")
	b.press("Groups")
	b.fill("[name=groups]", "support")
	b.press("Save")
	b.inspect("groups")
	b.press("Members")
	b.press("support@example.com")
	b.sees("What stops", "Laptop")
	b.inspect("member")
	b.press("Suspend")
	b.sees("The member is suspended.", "Reinstate")
	b.press("Settings")
	b.inspect("team-settings")
	b.fill("#confirm", acme.slug)
	b.press("Delete the team")
	b.sees("Acme is deleted.", "You are not in a team")
	acme.kill()
	if strings.Contains(acme.log.String(), "tgl_") {
		t.Error("a link's token is in the log")
	}
}

func TestTheOperatorResetsAPassword(t *testing.T) {
	data := t.TempDir()
	acme := start(t, "--data", data).signUp("owner@example.com")
	signIn := func(password string) int {
		client := http.Client{CheckRedirect: func(*http.Request, []*http.Request) error { return http.ErrUseLastResponse }}
		response, err := client.PostForm(acme.url+"/login", url.Values{"email": {"owner@example.com"}, "password": {password}})
		must(t, err)
		defer response.Body.Close()
		return response.StatusCode
	}
	printed, err := command(t, "reset-password", "--data", data, "--remove-totp", " Owner@example.com").Output()
	must(t, err)
	if signIn(testPassword) != http.StatusUnauthorized || signIn(strings.TrimSpace(string(printed))) != http.StatusSeeOther {
		t.Errorf("the password is not %q", printed)
	}
	chosen := command(t, "reset-password", "--data", data, "--password-stdin", "owner@example.com")
	chosen.Stdin = strings.NewReader(testPassword + "\r\n")
	must(t, chosen.Run())
	if signIn(testPassword) != http.StatusSeeOther {
		t.Error("the chosen password does not work")
	}
	for folder, want := range map[string]string{data: "No account has the address", t.TempDir(): "there is no database"} {
		if said, err := command(
			t,
			"reset-password",
			"--data",
			folder,
			"nobody@example.com",
		).CombinedOutput(); err == nil ||
			!strings.Contains(string(said), want) {
			t.Errorf("it said %q, want %q", said, want)
		}
	}
}

func TestBadSingleSignOnSettingsAreNamed(t *testing.T) {
	for flags, want := range map[*accountFlags]string{
		{OIDCClientID: "id"}: "--oidc-issuer must",
		{OIDCIssuer: "http://id.example.com", OIDCClientID: "id"}:  "--oidc-issuer must",
		{OIDCIssuer: "https://id.example.com"}:                     "--oidc-client-id",
		{OIDCIssuer: "https://id.example.com", OIDCClientID: "id"}: "--public-url",
	} {
		if err := flags.applyTo(new(ops.Settings), proxy.Site{}); err == nil || !strings.Contains(err.Error(), want) {
			t.Errorf("%+v gave %v", flags, err)
		}
	}
}
