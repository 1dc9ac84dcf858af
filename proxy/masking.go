package proxy

import (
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
func (v *visit) maskSecrets(target *server, message *wire.Reply) *wire.Reply {
	// A standing stream outlives the snapshot that it began under.
	s := v.team.snapshot.Load()
	caller := v.agent
	if latest := s.bySlug[target.Slug]; latest != nil && latest.ID == target.ID && s.agentsByID[caller.ID] != nil {
		target = latest
		caller = s.agentsByID[caller.ID]
	}
	if rules, _ := s.rulesFor(caller, target); !rules.MasksResults() {
		return message
	}
	envelope := message.Envelope
	changed := false
	for part, names := range readByModels {
		body := envelope.Object(part)
		for _, name := range names {
			for i := range body {
				if body[i].Name != name {
					continue
				}
				if masked, kind := secrets.MaskJSON(body[i].Value); kind != "" {
					body[i].Value = masked
					envelope = envelope.With(part, body.JSON())
					changed = true
				}
			}
		}
	}
	if !changed {
		return message
	}
	masked, err := wire.ParseReply(envelope.JSON())
	if err != nil {
		masked, _ = wire.ParseReply(
			wire.NewError(
				message.ID,
				&wire.Error{Code: wire.CodeInternal, Message: "The server's answer holds a secret that could not be masked."},
			),
		)
	}
	return masked
}
