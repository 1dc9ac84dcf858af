// Command checkapi fails if the working tree's exported Go API is incompatible with that of a release.
// Run it from the module's root, with the releases' commits or tags as arguments.
package main

import (
	"errors"
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"strings"
)

func main() {
	if err := run(".", os.Args[1:]); err != nil {
		fmt.Fprintln(os.Stderr, "checkapi:", err)
		os.Exit(1)
	}
}

func run(root string, releases []string) error {
	if len(releases) == 0 {
		return errors.New("name at least one release, by its commit or tag")
	}
	current, err := loadAPI(root)
	if err != nil {
		return fmt.Errorf("load the working tree: %w", err)
	}
	for _, release := range releases {
		released, err := loadRelease(root, release)
		if err != nil {
			return fmt.Errorf("load release %s: %w", release, err)
		}
		if changes := incompatibleChanges(released, current); len(changes) > 0 {
			return fmt.Errorf("the Go API is incompatible with release %s:\n  %s", release, strings.Join(changes, "\n  "))
		}
		fmt.Println("The Go API is compatible with release", release)
	}
	return nil
}

// loadRelease reads a release's source from the history of the repository at root.
func loadRelease(root, release string) (*api, error) {
	temp, err := os.MkdirTemp("", "checkapi")
	if err != nil {
		return nil, fmt.Errorf("create a folder for the source: %w", err)
	}
	defer func() { _ = os.RemoveAll(temp) }()

	archive := filepath.Join(temp, "source.tar")
	if output, err := exec.Command("git", "-C", root, "archive", "--output", archive, release).CombinedOutput(); err != nil {
		return nil, fmt.Errorf("read it from git (a shallow clone needs `git fetch --unshallow`): %w: %s", err, output)
	}
	if output, err := exec.Command("tar", "-x", "-f", archive, "-C", temp).CombinedOutput(); err != nil {
		return nil, fmt.Errorf("unpack the source: %w: %s", err, output)
	}
	return loadAPI(temp)
}
