// Package mailtest is a mail server on loopback, for tests.
package mailtest

import (
	"io"
	"mime/quotedprintable"
	"net"
	"net/mail"
	"regexp"
	"slices"
	"strings"
	"sync"
	"sync/atomic"
	"testing"

	"github.com/emersion/go-smtp"
)

// Letter is a message that arrived.
type Letter struct{ To, Subject, Text string }

var link = regexp.MustCompile(`https?://\S+`)

// Link returns the first link in the text.
func (l Letter) Link() string { return link.FindString(l.Text) }

// Postbox keeps what it is sent.
type Postbox struct {
	Address *net.TCPAddr
	// While it is Full it refuses every recipient.
	Full atomic.Bool
	// Unknown is an address that it refuses with 550, if it is set.
	Unknown atomic.Pointer[string]
	// Last is the newest letter's recipients and text.
	Last atomic.Pointer[string]

	mu      sync.Mutex
	letters []Letter
}

// New starts a postbox that stops with the test.
func New(t testing.TB) *Postbox {
	listener, err := net.Listen("tcp", "127.0.0.1:0")
	if err != nil {
		t.Fatal(err)
	}
	box := &Postbox{Address: listener.Addr().(*net.TCPAddr)}
	server := smtp.NewServer(smtp.BackendFunc(func(*smtp.Conn) (smtp.Session, error) { return session{box}, nil }))
	go func() { _ = server.Serve(listener) }()
	t.Cleanup(func() { _ = server.Close() })
	return box
}

// Take removes the oldest letter to an address whose subject or text holds the words.
func (p *Postbox) Take(to, words string) (letter Letter, found bool) {
	p.mu.Lock()
	defer p.mu.Unlock()
	at := slices.IndexFunc(p.letters,
		func(l Letter) bool { return strings.Contains(l.To, to) && strings.Contains(l.Subject+l.Text, words) })
	if at >= 0 {
		letter = p.letters[at]
		p.letters = slices.Delete(p.letters, at, at+1)
	}
	return letter, at >= 0
}

type session struct{ box *Postbox }

func (session) Reset()                               {}
func (session) Logout() error                        { return nil }
func (session) Mail(string, *smtp.MailOptions) error { return nil }

func (s session) Rcpt(to string, _ *smtp.RcptOptions) error {
	if unknown := s.box.Unknown.Load(); unknown != nil && *unknown == to {
		return &smtp.SMTPError{Code: 550, Message: "no such user"}
	}
	if s.box.Full.Load() {
		return &smtp.SMTPError{Code: 452, Message: "full"}
	}
	return nil
}

func (s session) Data(r io.Reader) error {
	message, err := mail.ReadMessage(r)
	if err != nil {
		return err
	}
	body, err := io.ReadAll(quotedprintable.NewReader(message.Body))
	s.box.Last.Store(new(message.Header.Get("To") + "\n" + string(body)))
	s.box.mu.Lock()
	defer s.box.mu.Unlock()
	s.box.letters = append(s.box.letters, Letter{message.Header.Get("To"), message.Header.Get("Subject"), string(body)})
	return err
}
