package value

import (
	"toolgate/proxy/risk"
	"toolgate/proxy/wire"
)

// Profile is what discovery learned of a server, apart from its tools.
type Profile struct {
	Name         string `json:"name"`
	Version      string `json:"version"`
	Instructions string `json:"instructions"`
	// LegacyRevision is what the handshake settled on, or "" if it has none.
	LegacyRevision string `json:"legacy_revision"`
	// Modern reports whether it speaks 2026-07-28.
	Modern      bool `json:"modern"`
	Prompts     bool `json:"prompts"`
	Resources   bool `json:"resources"`
	Completions bool `json:"completions"`
	// Auth is how it answered a request without credentials.
	Auth risk.Auth `json:"auth"`
	// Needs names the client capability without which the server withholds a tool.
	// NeedsOf is a digest of the tools' names when that was found out.
	Needs   map[string]string `json:"needs,omitempty"`
	NeedsOf string            `json:"needs_of,omitempty"`
	// Notices say what discovery had to skip or cut short.
	Notices []string `json:"notices"`
}

// Revisions lists those that the server was found to speak, newest first.
func (p Profile) Revisions() (revisions []string) {
	if p.Modern {
		revisions = append(revisions, wire.RevisionModern)
	}
	if p.LegacyRevision != "" {
		revisions = append(revisions, p.LegacyRevision)
	}
	return revisions
}

// ParseTool reads a tool's stored definition. One that cannot be read has only its name.
func ParseTool(name, definition string) risk.Definition {
	parsed, err := risk.ParseDefinition([]byte(definition))
	if err != nil {
		return risk.Definition{Name: name}
	}
	return parsed
}
