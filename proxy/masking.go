package proxy

import (
	"context"
	"slices"

	"toolgate/proxy/internal/snapshot"
	"toolgate/proxy/secrets"
	"toolgate/proxy/wire"
)

// readByModels names the members of a server's message that can reach a model.
// Ids, cursors and request state are left alone, since they must come back whole.
var readByModels = map[string][]string{
	"result": {"content", "structuredContent", "contents", "messages", "inputRequests", "statusMessage"},
	"error":  {"message", "data"},
	"params": {"message", "data", "messages", "systemPrompt", "statusMessage"},
}

// maskSecrets returns the message with its secrets masked, if the policy asks for that.
func maskSecrets(ctx context.Context, r *request, server *snapshot.Server, message *wire.Reply) *wire.Reply {
	if !r.mustMask(server) {
		return message
	}
	work := turn{request: r}
	defer work.end()
	pace := func() error { return work.pace(ctx) }
	envelope := message.Envelope
	changed := false
	for part, names := range readByModels {
		if body := envelope.Object(part); maskMembers(body, names, pace) {
			envelope = envelope.With(part, body.JSON())
			changed = true
		}
	}
	if !changed {
		return message
	}
	masked, err := wire.ParseReply(envelope.JSON())
	if err != nil {
		failure := &wire.Error{Code: wire.CodeInternal, Message: "The server's response contains a secret that could not be masked."}
		masked, _ = wire.ParseReply(wire.NewError(message.ID, failure))
	}
	return masked
}

// mustMask goes by the latest policy, since a stream outlives the one that it began under.
func (r *request) mustMask(server *snapshot.Server) bool {
	s := r.team.snapshot.Load()
	agent := s.AgentsByID[r.agent.ID]
	if latest := s.BySlug[server.Slug]; latest != nil && latest.ID == server.ID && agent != nil {
		rules, _ := s.RulesFor(agent, latest)
		return rules.MasksResults()
	}
	rules, _ := s.RulesFor(r.agent, server)
	return r.masksResults || rules.MasksResults()
}

// maskMembers masks the named members of an object in place, and reports whether any had a secret.
// One that could not be searched to its end is masked whole.
func maskMembers(object wire.Object, names []string, pace secrets.Pace) (changed bool) {
	for i := range object {
		if !slices.Contains(names, object[i].Name) {
			continue
		}
		masked, kind, err := maskValue(object[i].Value, pace)
		if err != nil {
			masked = wire.String(secrets.Marker)
		}
		if kind != "" || err != nil {
			object[i].Value = masked
			changed = true
		}
	}
	return changed
}

// maskValue takes a turn from the start for any but a small value, since many short searches add up.
func maskValue(value wire.Value, pace secrets.Pace) (masked []byte, kind string, err error) {
	if len(value) > smallMessage {
		if err := pace(); err != nil {
			return nil, "", err
		}
	}
	return secrets.MaskJSONPaced(value, pace)
}
