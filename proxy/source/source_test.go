package source

import (
	"fmt"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing"
	"testing/fstest"

	"golang.org/x/tools/txtar"

	"toolgate/proxy/risk"
)

func must(tb testing.TB, err error) {
	tb.Helper()
	if err != nil {
		tb.Fatal(err)
	}
}

// describe writes a tool as the projects in testdata list theirs.
func describe(t *testing.T, tool Tool) string {
	definition, err := risk.ParseDefinition(tool.Definition)
	must(t, err)
	line := fmt.Sprintf("%s %s:%d %q", definition.Name, tool.File, tool.Line, definition.Description)
	for _, p := range definition.Parameters() {
		line += " " + p.Name + map[bool]string{true: "*"}[p.Required] + ":" + p.Type
		if len(p.Enum) > 0 {
			line += "=" + strings.Join(p.Enum, "|")
		}
	}
	if hint := definition.Annotations.ReadOnlyHint; hint != nil {
		line += fmt.Sprint(" readOnlyHint=", *hint)
	}
	if hint := definition.Annotations.DestructiveHint; hint != nil {
		line += fmt.Sprint(" destructiveHint=", *hint)
	}
	return line
}

func projects(tb testing.TB) map[string]*txtar.Archive {
	names, err := filepath.Glob("testdata/*.txtar")
	must(tb, err)
	found := map[string]*txtar.Archive{}
	for _, name := range names {
		found[name], err = txtar.ParseFile(name)
		must(tb, err)
	}
	return found
}

func TestEachStyleIsReadHoweverItsFilesWereSaved(t *testing.T) {
	for name, project := range projects(t) {
		for saved, save := range map[string]func(string) string{
			"plainly":       func(text string) string { return text },
			"as on Windows": func(text string) string { return "\ufeff" + strings.ReplaceAll(text, "\n", "\r\n") },
		} {
			folder := fstest.MapFS{}
			for _, file := range project.Files {
				folder[file.Name] = &fstest.MapFile{Data: []byte(save(string(file.Data)))}
			}
			listing, err := ReadFolder(t.Context(), folder)
			must(t, err)
			var got []string
			for _, tool := range listing.Tools {
				got = append(got, describe(t, tool))
			}
			for _, gap := range listing.Gaps {
				got = append(got, "gap: "+strings.TrimSuffix(gap[strings.LastIndex(gap, " at ")+4:], "."))
			}
			want := strings.Split(strings.TrimSpace(string(project.Comment)), "\n")
			if !slices.Equal(slices.Sorted(slices.Values(got)), slices.Sorted(slices.Values(want))) {
				t.Errorf("%s, saved %s, gives\n%s", name, saved, strings.Join(got, "\n"))
			}
		}
	}
}

func TestALinkIsNotFollowed(t *testing.T) {
	outside := filepath.Join(t.TempDir(), "outside.py")
	must(t, os.WriteFile(outside, []byte("@mcp.tool\ndef outside(): ...\n"), 0o600))
	folder := t.TempDir()
	must(t, os.WriteFile(filepath.Join(folder, "server.py"), []byte("@mcp.tool\ndef inside(): ...\n"), 0o600))
	must(t, os.Symlink(outside, filepath.Join(folder, "link.py")))
	must(t, os.Symlink(filepath.Dir(outside), filepath.Join(folder, "linked")))
	listing, err := ReadFolder(t.Context(), os.DirFS(folder))
	if err != nil || len(listing.Tools) != 1 || listing.Tools[0].File != "server.py" {
		t.Errorf("got %s, %v", listing.Tools[0].Definition, err)
	}
}

func hostileFiles() map[string]string {
	const times = 20_000
	var doubling strings.Builder
	for i := range 60 {
		fmt.Fprintf(&doubling, "const a%d = a%d + a%d, l%d = [...l%d, ...l%d];\n", i, i+1, i+1, i, i+1, i+1)
	}
	return map[string]string{
		"brackets.js": strings.Repeat("(", times),
		"arrows.js":   strings.Repeat("a=>", times),
		"classes.js":  strings.Repeat("class extends ", times),
		"loops.js":    strings.Repeat("for(a of b)if(c)", times),
		"angles.ts":   strings.Repeat("a<", times),
		"chain.js":    "server.tool(" + strings.Repeat("a.", times) + "a, 1)",
		"doubling.js": doubling.String() + "const a60 = 'x', l60 = ['x']; server.tool(a0, a0, 1); for (const n of l0) s.tool(n + q, 1)",
		"circle.js":   "const a = b, b = a; function f(x) { f(x); s.tool(x, 1) }; class A extends A { name = this.name }; s.tool(a, 1)",
		"errors.js":   strings.Repeat("\\ ", times),
		"lambdas.py":  strings.Repeat("lambda:", times),
		"strings.py":  strings.Repeat(`f'{f"{`, times),
		"defs.py":     strings.Repeat("def f(): return ", times),
		"sum.go":      "package p\nvar a = " + strings.Repeat("a+", times) + "a",
		"large.js":    strings.Repeat(" ", maxBundleBytes+1),
	}
}

func TestAHostileFileHidesNoOthersTools(t *testing.T) {
	for name, text := range hostileFiles() {
		folder := fstest.MapFS{name: {Data: []byte(text)}, "server.py": {Data: []byte("@mcp.tool\ndef plain(): ...\n")}}
		listing, err := ReadFolder(t.Context(), folder)
		if err != nil || len(listing.Tools) != 1 {
			t.Errorf("%s: %d tools, %v", name, len(listing.Tools), err)
		}
		if refused := name == "brackets.js" || name == "large.js"; refused && !strings.Contains(strings.Join(listing.Gaps, ""), name) {
			t.Errorf("%s is left out without a word: %q", name, listing.Gaps)
		}
	}
}

func BenchmarkHostileFiles(b *testing.B) {
	for name, text := range hostileFiles() {
		b.Run(name, func(b *testing.B) {
			for b.Loop() {
				_, err := ReadFolder(b.Context(), fstest.MapFS{name: {Data: []byte(text)}})
				must(b, err)
			}
		})
	}
}

// FuzzReadFolder checks that any text gives only definitions that the classifier can read.
func FuzzReadFolder(f *testing.F) {
	for _, project := range projects(f) {
		for _, file := range project.Files {
			f.Add(file.Data)
		}
	}
	f.Fuzz(func(t *testing.T, data []byte) {
		listing, err := ReadFolder(t.Context(), fstest.MapFS{"tools.ts": {Data: data}, "tools.py": {Data: data}, "tools.go": {Data: data}})
		must(t, err)
		for _, tool := range listing.Tools {
			describe(t, tool)
		}
	})
}
