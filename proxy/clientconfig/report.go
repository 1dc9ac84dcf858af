package clientconfig

// Fate is what became of an entry in an import.
type Fate string

// The fates. All but Left are taken out of the configuration.
const (
	Registered     Fate = "registered"
	NeedsSignIn    Fate = "needs_sign_in"
	NeedsHeaders   Fate = "needs_headers"
	NeedsConnector Fate = "needs_connector"
	Existing       Fate = "existing"
	Left           Fate = "left"
)

// Outcome is one entry's part of a Report.
type Outcome struct {
	Name           string   `json:"name"`
	Fate           Fate     `json:"status" jsonschema:"registered, needs_sign_in, needs_headers, needs_connector, existing or left."`
	Slug           string   `json:"slug,omitempty"`
	Notes          []string `json:"notes"`
	ConnectorToken string   `json:"connector_token,omitempty"`
	Command        string   `json:"command,omitempty" jsonschema:"For a POSIX shell."`
	Variables      []string `json:"variables,omitempty" jsonschema:"To set before the command is run."`
}

// Report is the result of an import.
type Report struct {
	Servers []Outcome `json:"servers"`
	Notes   []string  `json:"notes"`
	Client  Client    `json:"client"`
	Config  string    `json:"config" jsonschema:"Replaces the one that was sent. Empty if nothing was imported."`
	Agent   string    `json:"agent,omitempty" jsonschema:"The name of the new agent whose token is in the config."`
}
