package main

import (
	"maps"
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"testing"
)

// module maps a package's folder to its source, without the package clause.
type module map[string]string

var released = module{
	"store": `
		const Limit = 10
		type Record struct { ID string; Size int }
		func (Record) Hash() string { return "" }
		type Page[T any] struct { Items []T }
		type Reader interface { Read() Record }
		type Service struct{}
		func (*Service) List(limit int) Page[Record] { return Page[Record]{} }
		func Open() *Service { return nil }`,
	"web": `
		import "shop/store"
		func Show(store.Record, store.Page[store.Record]) {}`,
	"internal/text": `func Trim() {}`,
}

// moved has the same API, with its types renamed and moved, and a method promoted from an embedded field.
var moved = module{
	"store/internal/record": `
		type Entry struct { ID string; Size int }
		func (Entry) Hash() string { return "" }
		type List[T any] struct { Items []T }
		type Source interface { Read() Entry }
		type Lister struct{}
		func (*Lister) List(limit int) List[Entry] { return List[Entry]{} }`,
	"store": `
		import "shop/store/internal/record"
		const Limit = 10
		type Record = record.Entry
		type Page[T any] = record.List[T]
		type Reader = record.Source
		type Service struct { *record.Lister }
		func Open() *Service { return nil }
		func Added() {}`,
	"web": released["web"],
}

// with returns a copy in which one piece of a package's source is replaced.
func (m module) with(folder, old, replacement string) module {
	changed := maps.Clone(m)
	changed[folder] = strings.Replace(m[folder], old, replacement, 1)
	return changed
}

func (m module) write(t *testing.T, root string) string {
	t.Helper()
	must(t, os.WriteFile(filepath.Join(root, "go.mod"), []byte("module shop\n\ngo 1.26\n"), 0o600))
	for folder, source := range m {
		must(t, os.MkdirAll(filepath.Join(root, folder), 0o700))
		must(t, os.WriteFile(filepath.Join(root, folder, "code.go"), []byte("package "+filepath.Base(folder)+"\n"+source), 0o600))
	}
	return root
}

func (m module) load(t *testing.T) *api {
	t.Helper()
	loaded, err := loadAPI(m.write(t, t.TempDir()))
	must(t, err)
	return loaded
}

func must(t *testing.T, err error) {
	t.Helper()
	if err != nil {
		t.Fatal(err)
	}
}

func TestMovesAndAdditionsAreCompatible(t *testing.T) {
	if changes := incompatibleChanges(released.load(t), moved.load(t)); len(changes) > 0 {
		t.Errorf("got %q", changes)
	}
}

func TestIncompatibleChangesAreReported(t *testing.T) {
	const record = "store/internal/record"
	before := released.load(t)
	for name, test := range map[string]struct {
		after module
		want  string
	}{
		"removed package":  {module{"store": released["store"]}, "package shop/web: removed"},
		"removed function": {released.with("store", "func Open", "func open"), "shop/store.Open: removed"},
		"changed constant": {released.with("store", "10", "11"), "shop/store.Limit: value changed"},
		"removed alias":    {moved.with("store", "type Reader", "type reader"), "shop/store.Reader: removed"},

		"removed field of a moved type":   {moved.with(record, "; Size int", ""), "shop/store.Record.Size: removed"},
		"changed field of a moved type":   {moved.with(record, "Size int", "Size string"), "Record.Size: changed from int to string"},
		"removed method of a moved type":  {moved.with(record, "Hash()", "hash()"), "Record.Hash: removed"},
		"changed method of a moved type":  {moved.with(record, "Hash()", "Hash(int)"), "Record.Hash: changed"},
		"changed field of a generic type": {moved.with(record, "Items []T", "Items []*T"), "Items: changed"},
		"narrower generic alias":          {moved.with("store", "Page[T any]", "Page[T comparable]"), "shop/store.Page: changed"},
		"wider moved interface":           {moved.with(record, "Read() Entry", "Read() Entry; Close()"), "Close: added"},
		"changed promoted method":         {moved.with(record, "limit int", "limit string"), "List: changed"},
		"method no longer promoted":       {moved.with("store", "{ *record.Lister }", "{ lister *record.Lister }"), "List: removed"},
		"copy in place of an alias":       {moved.with("store", "type Record =", "type Record"), "List: changed"},
	} {
		t.Run(name, func(t *testing.T) {
			got := strings.Join(incompatibleChanges(before, test.after.load(t)), "\n")
			if !strings.Contains(got, test.want) {
				t.Errorf("want %q, got:\n%s", test.want, got)
			}
		})
	}
}

func TestTheWorkingTreeIsComparedWithACommit(t *testing.T) {
	if _, err := exec.LookPath("git"); err != nil && os.Getenv("CI") == "" {
		t.Skip("git is not installed")
	}
	root := released.write(t, t.TempDir())
	for _, args := range []string{"init", "add .", "-c user.name=Test -c user.email=test@example.com commit --no-gpg-sign -m Release"} {
		git := exec.Command("git", strings.Fields(args)...)
		git.Dir = root
		must(t, git.Run())
	}
	must(t, run(root, []string{"HEAD"}))

	released.with("store", "func Open", "func open").write(t, root)
	for releases, want := range map[string]string{"HEAD": "Open: removed", "v9": "load release v9", "": "at least one release"} {
		if err := run(root, strings.Fields(releases)); err == nil || !strings.Contains(err.Error(), want) {
			t.Errorf("releases %q: want %q, got %v", releases, want, err)
		}
	}
}

func TestOnlyTheClassifiersVersionMayChangeAndOnlyUpwards(t *testing.T) {
	for message, want := range map[string]bool{
		"toolgate/proxy/risk.Version: value changed from 2 to 3":   true,
		"toolgate/proxy/risk.Version: value changed from 2 to 1":   false,
		"toolgate/proxy/risk.Version: removed":                     false,
		"toolgate/proxy/policy.MaxSize: value changed from 2 to 3": false,
	} {
		if raisesClassifierVersion(message) != want {
			t.Errorf("%s: want %t", message, want)
		}
	}
}
