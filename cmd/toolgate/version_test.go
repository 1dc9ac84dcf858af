package main

import (
	"os"
	"path/filepath"
	"runtime/debug"
	"testing"
)

func TestTheVersionIsTheMostExactNameThatTheBuildHas(t *testing.T) {
	const unexpanded = "$Format"
	devel := debug.Module{Version: "(devel)"}
	commit := debug.BuildSetting{Key: "vcs.revision", Value: "0123456789abcdef0123456789abcdef01234567"}
	modified := debug.BuildSetting{Key: "vcs.modified", Value: "true"}
	clean := &debug.BuildInfo{Main: devel, Settings: []debug.BuildSetting{commit}}
	dirty := &debug.BuildInfo{Main: devel, Settings: []debug.BuildSetting{commit, modified}}
	for want, got := range map[string]string{
		"v2.0.0":             chooseVersion("v2.0.0", &debug.BuildInfo{Main: debug.Module{Version: "v1.0.0"}}, unexpanded),
		"v1.0.0":             chooseVersion("", &debug.BuildInfo{Main: debug.Module{Version: "v1.0.0"}}, unexpanded),
		"0123456789ab":       chooseVersion("", clean, unexpanded),
		"0123456789ab+dirty": chooseVersion("", dirty, unexpanded),
		"abc1234":            chooseVersion("", &debug.BuildInfo{Main: devel}, "abc1234"),

		"dev-after-" + lastRelease: chooseVersion("", &debug.BuildInfo{Main: devel}, unexpanded),
	} {
		if got != want {
			t.Errorf("got %q, want %q", got, want)
		}
	}
}

func TestTheLastReleaseHasItsFixtures(t *testing.T) {
	_, err := os.Stat(filepath.Join(releasesFolder, lastRelease))
	must(t, err)
}
