package main

import (
	"cmp"
	"crypto/tls"
	"errors"
	"net/mail"
	"net/url"
	"os"
	"regexp"
	"slices"
	"strconv"
	"strings"

	gomail "github.com/wneessen/go-mail"

	"toolgate/proxy/upstream"
	"toolgate/web/ops/alerts"
)

// mailFlags name the mail server through which alerts, invitations and links to accounts go.
type mailFlags struct {
	SMTPURL  string `name:"smtp-url" placeholder:"URL" help:"The mail server for alerts, invitations and password resets: smtp://user:password@host:587 for STARTTLS, or smtps://… for TLS."`
	MailFrom string `placeholder:"ADDRESS" help:"The sender of mail, such as 'Toolgate <alerts@example.com>'."`
}

// mailer returns nil when no server is set. Its errors never repeat the URL, which may hold a password.
func (f mailFlags) mailer() (*alerts.Mailer, error) {
	if f.SMTPURL == "" && f.MailFrom == "" {
		return nil, nil
	}
	malformed := errors.New(
		"--smtp-url must look like smtp://user:password@host:587 or smtps://user:password@host:465, " +
			"with special characters in the password percent-encoded",
	)
	server, err := url.Parse(f.SMTPURL)
	if err != nil || server.Hostname() == "" || len(server.Path) > 1 || (server.RawQuery != "" && server.RawQuery != "tls=off") {
		return nil, malformed
	}
	port, err := strconv.ParseUint(cmp.Or(server.Port(), map[string]string{"smtp": "587", "smtps": "465"}[server.Scheme]), 10, 16)
	if err != nil || port == 0 || (server.Scheme != "smtp" && server.Scheme != "smtps") {
		return nil, malformed
	}
	from, err := mail.ParseAddress(f.MailFrom)
	if err != nil {
		return nil, errors.New("--mail-from must be an address such as alerts@example.com; --smtp-url needs it")
	}
	return &alerts.Mailer{Host: server.Hostname(), Options: connectionOptions(server, int(port)), From: from}, nil
}

func connectionOptions(server *url.URL, port int) []gomail.Option {
	options := []gomail.Option{gomail.WithPort(port)}
	// These two come first because servers also list methods that work for only some of their accounts.
	methods := []gomail.SMTPAuthType{gomail.SMTPAuthPlain, gomail.SMTPAuthLogin}
	unencrypted := []gomail.SMTPAuthType{gomail.SMTPAuthPlainNoEnc, gomail.SMTPAuthLoginNoEnc}
	switch {
	case server.Scheme == "smtps":
		options = append(options, gomail.WithSSL())
	case server.RawQuery == "tls=off":
		options = append(options, gomail.WithTLSPolicy(gomail.NoTLS))
		methods = unencrypted
	case upstream.IsLoopbackHost(server.Hostname()):
		// A local server may take a password only after STARTTLS, and seldom has a certificate for localhost.
		unchecked := &tls.Config{InsecureSkipVerify: true} //nolint:gosec // on loopback, plain text is allowed too
		options = append(options, gomail.WithTLSPolicy(gomail.TLSOpportunistic), gomail.WithTLSConfig(unchecked))
		methods = unencrypted
	}
	if server.User == nil {
		return options
	}
	password, _ := server.User.Password()
	// If the server offers neither method, the library picks the strongest that it does offer.
	return append(options,
		gomail.WithOpportunisticSMTPAuth(methods...), gomail.WithUsername(server.User.Username()), gomail.WithPassword(password))
}

// greetAs sets the name for EHLO. Mail servers refuse a bare one, such as a container's.
func greetAs(mailer *alerts.Mailer, publicURL string) {
	machine, _ := os.Hostname() // the other names remain
	names := []string{machine, mailer.From.Address[strings.LastIndexByte(mailer.From.Address, '@')+1:]}
	if public, err := url.Parse(publicURL); err == nil {
		names = slices.Insert(names, 0, public.Hostname())
	}
	if at := slices.IndexFunc(names, isFullHostName); at >= 0 {
		mailer.Options = append(mailer.Options, gomail.WithHELO(names[at]))
	}
}

var hostNameForm = regexp.MustCompile(`(?i)^([a-z0-9][a-z0-9-]*\.)+[a-z][a-z0-9-]*$`)

// isFullHostName reports whether a name has a domain, and is neither an IP address nor a machine's name for itself.
func isFullHostName(name string) bool {
	return hostNameForm.MatchString(name) && !strings.HasSuffix(name, ".localdomain") && !strings.HasSuffix(name, ".localhost")
}
