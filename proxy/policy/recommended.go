package policy

import _ "embed"

//go:embed recommended.yaml
var recommended string

// Recommended gives the policy that a newly registered server starts with.
func Recommended() string { return recommended }
