package main

import (
	"fmt"
	"slices"
	"strings"

	"github.com/agnivade/levenshtein"
	"github.com/alecthomas/kong"
)

const (
	variablePrefix = "TOOLGATE_"
	maxTypos       = 2
)

// checkVariables refuses a variable that is nearly a setting's, which would leave that setting at
// its default unnoticed. Other unknown ones pass, since Kubernetes sets the likes of TOOLGATE_PORT.
func checkVariables(parsed *kong.Context, environment []string) error {
	known := variablesOf(parsed.Model.Node)
	for _, entry := range environment {
		name, _, _ := strings.Cut(entry, "=")
		if !strings.HasPrefix(name, variablePrefix) || slices.Contains(known, name) {
			continue
		}
		for _, meant := range variablesOf(parsed.Selected()) {
			if name == strings.Replace(meant, variablePrefix, variablePrefix+"NO_", 1) {
				return fmt.Errorf("%s is not a setting; did you mean %s=false?", name, meant)
			}
			if levenshtein.ComputeDistance(strings.ToUpper(name), meant) <= maxTypos {
				return fmt.Errorf("%s is not a setting; did you mean %s?", name, meant)
			}
		}
	}
	return nil
}

// variablesOf lists those of a command and of the commands under it.
func variablesOf(command *kong.Node) (names []string) {
	for _, flag := range command.Flags {
		names = append(names, flag.Envs...)
	}
	for _, child := range command.Children {
		names = append(names, variablesOf(child)...)
	}
	return names
}
