package main

import (
	"bufio"
	"context"
	"crypto/tls"
	"crypto/x509"
	"net"
	"os"
	"os/exec"
	"testing"

	gomail "github.com/wneessen/go-mail"

	"toolgate/models/storetest"
)

// systemPython is the one that sees Debian's packages.
const systemPython = "/usr/bin/python3"

// startMailServer runs aiosmtpd, and returns its port and a function that reads what it says of the next message.
func startMailServer(t *testing.T, certificate, security, method string) (port string, next func() string) {
	if exec.Command(systemPython, "-c", "import aiosmtpd").Run() != nil {
		storetest.Missing(t, "no mail server: install Debian's python3-aiosmtpd")
	}
	cmd := exec.Command(systemPython, "testdata/smtp_server.py", certificate, security, method)
	output, err := cmd.StdoutPipe()
	must(t, err)
	must(t, cmd.Start())
	t.Cleanup(func() {
		_ = cmd.Process.Kill()
		_ = cmd.Wait()
	})
	lines := bufio.NewScanner(output)
	next = func() string {
		lines.Scan()
		return lines.Text()
	}
	return next(), next
}

// sendThrough sends a message with Toolgate's settings for a URL, and more options for the test's network.
func sendThrough(t *testing.T, smtpURL, publicURL string, more ...gomail.Option) error {
	mailer, err := mailFlags{SMTPURL: smtpURL, MailFrom: "gate@example.com"}.mailer()
	must(t, err)
	greetAs(mailer, publicURL)
	mailer.Options = append(mailer.Options, more...)
	return mailer.Send(t.Context(), "owner@example.com", "Hello", "A test.")
}

func TestMailSignsInAsTheServerOffers(t *testing.T) {
	const user = "gate:p%40ss%20word@"
	const public = "https://gate.example.com:8443"
	certificate := newCertificate(t, "mail.test")
	text, err := os.ReadFile(certificate)
	must(t, err)
	roots := x509.NewCertPool()
	roots.AppendCertsFromPEM(text)
	trusted := gomail.WithTLSConfig(&tls.Config{RootCAs: roots, ServerName: "mail.test"})
	remote := func(port string) gomail.Option {
		return gomail.WithDialContextFunc(func(ctx context.Context, _, _ string) (net.Conn, error) {
			return new(net.Dialer).DialContext(ctx, "tcp", "127.0.0.1:"+port)
		})
	}
	for _, method := range []string{"PLAIN", "LOGIN"} {
		want := "ehlo=gate.example.com tls=True auth=" + method + " to=owner@example.com"
		port, next := startMailServer(t, certificate, "starttls", method)
		must(t, sendThrough(t, "smtp://"+user+"mail.test", public, remote(port), trusted))
		contains(t, next(), want)
		must(t, sendThrough(t, "smtp://"+user+"127.0.0.1:"+port, public))
		contains(t, next(), want)
		if sendThrough(t, "smtp://"+user+"mail.test", public, remote(port)) == nil {
			t.Error("the password went to a server with an unknown certificate")
		}
		if sendThrough(t, "smtp://gate:wrong@127.0.0.1:"+port, public) == nil {
			t.Error("a wrong password counted as delivery")
		}

		port, next = startMailServer(t, certificate, "tls", method)
		must(t, sendThrough(t, "smtps://"+user+"127.0.0.1:"+port, public, trusted))
		contains(t, next(), want)

		port, next = startMailServer(t, certificate, "none", method)
		if sendThrough(t, "smtp://"+user+"mail.test", public, remote(port)) == nil {
			t.Error("the password went out without STARTTLS")
		}
		must(t, sendThrough(t, "smtp://"+user+"mail.test?tls=off", "https://192.0.2.1", remote(port)))
		name := "example.com"
		if machine, _ := os.Hostname(); isFullHostName(machine) {
			name = machine
		}
		contains(t, next(), "ehlo="+name+" tls=False auth="+method)
	}
}
