package main

import (
	"fmt"
	"runtime/debug"
	"strings"
)

// version is set by the linker in the Makefile's builds.
var version string

const (
	// archiveCommit is filled in by `git archive`; see .gitattributes.
	archiveCommit = "$Format:%h$"
	// lastRelease is updated by .ci/add-release.
	lastRelease = "e82273f"

	shortCommitLength = 12
)

type versionCmd struct{}

func (versionCmd) Run(out *console) error {
	_, err := fmt.Fprintln(out.Out, "toolgate", currentVersion())
	return err
}

func currentVersion() string {
	build, ok := debug.ReadBuildInfo()
	if !ok {
		build = new(debug.BuildInfo)
	}
	return chooseVersion(version, build, archiveCommit)
}

// chooseVersion returns the most exact name that the build has. Go records
// neither a version nor a commit for `go run`, or with -buildvcs=false.
func chooseVersion(linked string, build *debug.BuildInfo, archived string) string {
	settings := map[string]string{}
	for _, setting := range build.Settings {
		settings[setting.Key] = setting.Value
	}
	commit := settings["vcs.revision"]
	commit = commit[:min(len(commit), shortCommitLength)]
	switch {
	case linked != "":
		return linked
	case build.Main.Version != "" && build.Main.Version != "(devel)":
		return build.Main.Version
	case commit != "" && settings["vcs.modified"] == "true":
		return commit + "+dirty"
	case commit != "":
		return commit
	case !strings.HasPrefix(archived, "$"):
		return archived
	default:
		return "dev-after-" + lastRelease
	}
}
