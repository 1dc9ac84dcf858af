//go:build unix

package shellrisk

import (
	"context"
	"io/fs"
	"maps"
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"testing"
	"time"

	"pgregory.net/rapid"
)

// sandbox is a folder in which lines run, with only a few programs on the path. Its program launch leaves a file behind.
type sandbox struct {
	t            *testing.T
	folder, path string
}

func newSandbox(t *testing.T) sandbox {
	s := sandbox{t: t, folder: t.TempDir(), path: t.TempDir()}
	for _, name := range strings.Fields("ls cat head wc grep sort uniq find sed awk xargs env sh bash tr cut git") {
		if program, err := exec.LookPath(name); err == nil {
			s.must(os.Symlink(program, filepath.Join(s.path, name)))
		}
	}
	s.must(os.WriteFile(filepath.Join(s.path, "launch"), []byte("#!/bin/sh\necho > '"+s.folder+"/launched'\n"), 0o700))
	s.must(os.Mkdir(filepath.Join(s.folder, "src"), 0o700))
	for _, name := range []string{"README.md", "src/a.go", "-oout"} {
		s.must(os.WriteFile(filepath.Join(s.folder, name), []byte("foo\n"), 0o600))
	}
	return s
}

func (s sandbox) must(err error) {
	s.t.Helper()
	if err != nil {
		s.t.Fatal(err)
	}
}

func (s sandbox) contents() map[string]string {
	files := map[string]string{}
	s.must(filepath.WalkDir(s.folder, func(name string, _ fs.DirEntry, err error) error {
		data, _ := os.ReadFile(name) // a folder has none
		files[name] = string(data)
		return err
	}))
	return files
}

// changes runs a line in Bash and in the system's sh, and reports whether either changed the folder.
func (s sandbox) changes(line string) bool {
	before := s.contents()
	for _, shell := range []string{"bash", "sh"} {
		ctx, stop := context.WithTimeout(s.t.Context(), 10*time.Second)
		command := exec.CommandContext(ctx, shell, "-c", line)
		command.Dir = s.folder
		command.Env = []string{"PATH=" + s.path, "HOME=" + s.folder}
		_, _ = command.CombinedOutput() // this waits for what the line left in the background; many lines fail, which is fine
		stop()
	}
	return !maps.Equal(before, s.contents())
}

func generatedLine() *rapid.Generator[string] {
	fragment := rapid.SampledFrom([]string{
		" ", " ", " ", "'", `"`, `\`, "`", "$", "$(", ")", "(", "${x:-", "}", "{", ",", "#", "\n", ";", "|", "&",
		">", "<", "<<", "$'", "*", "-", "=",
		"launch", "launch", "README.md", "x", "$x", "-o", "out", "-delete", "-exec", "-i", "-e", "p", "w out", "--",
		"cat", "echo", "[", "]",
	})
	return rapid.Custom(func(t *rapid.T) string {
		line := rapid.SampledFrom([]string{"", "x=-oout; ", "x=launch; "}).Draw(t, "setting")
		line += rapid.SampledFrom([]string{
			"echo ", "echo ", "cat README.md ", "sort ", "uniq ", "find . ", "sed ", "awk ", "env ", "sh -c ",
			"ls | xargs ", "test ", "printf ",
		}).Draw(t, "program")
		return line + strings.Join(rapid.SliceOfN(fragment, 1, 9).Draw(t, "rest"), "")
	})
}

func TestWhatIsReadChangesNothingInRealShells(t *testing.T) {
	if s := newSandbox(t); !s.changes("launch") || !s.changes("sort *") {
		t.Fatal("the sandbox does not notice a change")
	}
	s := newSandbox(t)
	for _, e := range examples(t) {
		if e.want == "read" && s.changes(e.text) {
			t.Errorf("%s changed the folder", e.text)
		}
	}
	rapid.Check(t, func(t *rapid.T) {
		for _, line := range rapid.SliceOfN(generatedLine(), 10, 10).Draw(t, "lines") {
			if isRead(line) && s.changes(line) {
				t.Fatalf("%q is classed as a read, and changed the folder", line)
			}
		}
	})
}
