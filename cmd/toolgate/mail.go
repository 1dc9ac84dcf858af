package main

import (
	"cmp"
	"errors"
	"net/mail"
	"net/url"
	"strconv"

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
	options := []gomail.Option{gomail.WithPort(int(port))}
	auth := gomail.SMTPAuthAutoDiscover
	if server.Scheme == "smtps" {
		options = append(options, gomail.WithSSL())
	} else if server.RawQuery == "tls=off" || upstream.IsLoopbackHost(server.Hostname()) {
		options = append(options, gomail.WithTLSPolicy(gomail.NoTLS))
		auth = gomail.SMTPAuthPlainNoEnc
	}
	password, _ := server.User.Password()
	if server.User != nil {
		options = append(options, gomail.WithSMTPAuth(auth), gomail.WithUsername(server.User.Username()), gomail.WithPassword(password))
	}
	return &alerts.Mailer{Host: server.Hostname(), Options: options, From: from}, nil
}
