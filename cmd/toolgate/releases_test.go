package main

import (
	"os"
	"path/filepath"
	"strings"
	"testing"
)

// releasesFolder has a folder for each release, which .ci/add-release writes.
const releasesFolder = "testdata/releases"

func forEachRelease(t *testing.T, test func(t *testing.T, folder string)) {
	releases, err := os.ReadDir(releasesFolder)
	must(t, err)
	if len(releases) == 0 {
		t.Fatal("there are no releases in " + releasesFolder)
	}
	for _, release := range releases {
		t.Run(release.Name(), func(t *testing.T) { test(t, filepath.Join(releasesFolder, release.Name())) })
	}
}

func readFile(t *testing.T, path string) []byte {
	t.Helper()
	content, err := os.ReadFile(path)
	must(t, err)
	return content
}

// wantProblem expects a problem that contains the text, or no problem at all if the text is empty.
func wantProblem(t *testing.T, problems []string, text string) {
	t.Helper()
	if text == "" && len(problems) > 0 {
		t.Fatalf("a compatible change was reported: %q", problems)
	}
	contains(t, strings.Join(problems, "\n"), text)
}
