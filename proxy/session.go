package proxy

import (
	"context"
	"encoding/base64"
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
	// Revision and Capabilities are what the client told the hub.
	Revision     string     `json:"r,omitempty"`
	Capabilities wire.Value `json:"p,omitzero"`
}

func (v *visit) sessionBinding() string {
	switch target := v.snapshot.bySlug[v.identity.server]; {
	case target == nil:
		return "session " + v.agent.ID
	case target.Personal:
		// A session that was opened with the team's credentials must not go on with a member's.
		return "session " + v.agent.ID + " " + target.ID + " " + v.agent.MemberID
	default:
		return "session " + v.agent.ID + " " + target.ID
	}
}

// startSession hands the client a new session.
func (v *visit) startSession(s session) error {
	s.ID = models.NewID("mcp")
	s.Expires = v.started.Add(sessionLife).Unix()
	s.Client = v.client
	plain, err := json.Marshal(s)
	if err == nil {
		v.out.setHeader(wire.HeaderSession, base64.RawURLEncoding.EncodeToString(v.proxy.Store.Keys().Seal(plain, v.sessionBinding())))
	}
	return err
}

// openSession reads the session that the request names. Modern revisions have
// none, and a handshake starts a new one.
func (v *visit) openSession(ctx context.Context) error {
	presented := v.header.Get(wire.HeaderSession)
	if presented == "" || v.modern || v.request.Method == wire.Initialize {
		return nil
	}
	sealed, err := base64.RawURLEncoding.DecodeString(presented)
	if err == nil {
		sealed, err = v.proxy.Store.Keys().Unseal(sealed, v.sessionBinding())
	}
	live := err == nil && json.Unmarshal(sealed, &v.session) == nil && v.started.Unix() < v.session.Expires
	if live && v.identity.server == "" {
		// On a relay the server knows which sessions have ended. The hub has to look.
		ended, err := v.proxy.Store.SessionEnded(v.team.id, v.session.ID)
		live = !ended
		if err != nil {
			return err
		}
	}
	if !live {
		if err := v.verify(ctx); err != nil {
			return err
		}
		return refuse(
			http.StatusNotFound,
			wire.CodeInvalidRequest,
			"The session is unknown or has ended. Send initialize to start a new one.",
		)
	}
	v.client = v.session.Client
	return nil
}
