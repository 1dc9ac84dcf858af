package proxy

import (
	"context"
	"encoding/base64"
	"fmt"
	"net/http"
	"time"

	"github.com/go-json-experiment/json"

	"toolgate/models"
	"toolgate/proxy/wire"
)

const sessionLife = 30 * 24 * time.Hour

// session is what a client's Mcp-Session-Id holds. It is sealed to one agent
// and one URL, so any replica can serve it and no other agent can.
type session struct {
	ID      string `json:"i"`
	Expires int64  `json:"e"`
	Client  string `json:"c,omitempty"`
	// Upstream is the server's own id, on a relay.
	Upstream string `json:"u,omitempty"`
	// Cookies are those that the server set in its handshake, on a relay.
	Cookies string `json:"k,omitempty"`
	// Revision and Capabilities are what the client told the hub.
	Revision     string     `json:"r,omitempty"`
	Capabilities wire.Value `json:"p,omitzero"`
}

func sessionBinding(r *request) string {
	switch server := r.snapshot.BySlug[r.identity.server]; {
	case server == nil:
		return "session " + r.agent.ID
	case server.Personal:
		// A session that was opened with the team's credentials must not go on with a member's.
		return "session " + r.agent.ID + " " + server.ID + " " + r.agent.MemberID
	default:
		return "session " + r.agent.ID + " " + server.ID
	}
}

// startSession hands the client a new session.
func startSession(r *request, s session) error {
	s.ID = models.NewID("mcp")
	s.Expires = r.started.Add(sessionLife).Unix()
	s.Client = r.client
	plain, err := json.Marshal(s)
	if err != nil {
		return fmt.Errorf("encoding the session: %w", err)
	}
	sealed := r.proxy.Store.Keys().Seal(plain, sessionBinding(r))
	r.out.SetHeader(wire.HeaderSession, base64.RawURLEncoding.EncodeToString(sealed))
	return nil
}

// openSession reads the session that the request names. Modern revisions have
// none, and a handshake starts a new one.
func openSession(ctx context.Context, r *request) error {
	presented := r.header.Get(wire.HeaderSession)
	if presented == "" || r.modern || r.message.Method == wire.Initialize {
		return nil
	}
	live := unsealSession(r, presented) && r.started.Unix() < r.session.Expires
	// On a relay the server knows which sessions have ended. The hub has to look, which a call does in its commit.
	onHub := r.identity.server == ""
	if live && onHub && r.message.Method == wire.CallTool && !isSearchMode(r.message) {
		r.uncheckedSession = r.session.ID
	} else if live && onHub {
		ended, err := r.proxy.Store.SessionEnded(r.team.id, r.session.ID)
		if err != nil {
			return err
		}
		live = !ended
	}
	if !live {
		if err := r.verify(ctx); err != nil {
			return err
		}
		return sessionEnded()
	}
	r.client = r.session.Client
	return nil
}

// unsealSession sets r.session, and reports whether the header holds one for this agent and URL.
func unsealSession(r *request, header string) bool {
	sealed, err := base64.RawURLEncoding.DecodeString(header)
	if err != nil {
		return false
	}
	plain, err := r.proxy.Store.Keys().Unseal(sealed, sessionBinding(r))
	if err != nil {
		return false
	}
	return json.Unmarshal(plain, &r.session) == nil
}

func sessionEnded() error {
	return refuse(
		http.StatusNotFound,
		wire.CodeInvalidRequest,
		"The session is unknown or has ended. Send initialize to start a new one.",
	)
}
