package catalog

import (
	"fmt"
	"strings"
	"testing"

	"golang.org/x/text/encoding/unicode"

	"toolgate/models"
	"toolgate/models/storetest"
	"toolgate/proxy/risk"
)

func file(lines ...string) Import {
	return Import{Data: []byte(strings.Join(lines, "\n")), Source: "file", MaxTools: 2}
}

func (w *world) imports(lines ...string) Imported {
	w.t.Helper()
	done, err := file(lines...).Run(w.t.Context(), w.Store)
	must(w.t, err)
	return done
}

func (w *world) imported(name string) (entry models.CatalogEntry) {
	w.t.Helper()
	var err error
	entry.Server, err = w.Store.CatalogServer(w.t.Context(), models.CatalogID(models.FromImport, "file", name))
	must(w.t, err)
	entry.Tools, err = w.Store.CatalogTools(w.t.Context(), entry.Server.ID)
	must(w.t, err)
	return entry
}

func TestImportGroupsReplacesAndPrunes(t *testing.T) {
	eachWorld(t, func(t *testing.T, w *world) {
		lines := []string{`{"server":"a","name":"get_user"}`, `{"server":"b","name":"get_user"}`, `{"server":"a","name":"delete_user"}`,
			`{"name":"get_user","server":"a"}`, `{"server":"a","source":"elsewhere","name":"get_user"}`}
		equal(t, fmt.Sprint(w.imports(lines...)), "{3 4 map[added:3]}")
		equal(t, fmt.Sprint(w.imports(lines...)), "{3 4 map[]}")
		equal(t, w.imported("a").Tools[1].Definition, `{"name":"delete_user"}`)

		smaller := file(lines[0])
		smaller.Prune = true
		done, err := smaller.Run(t.Context(), w.Store)
		must(t, err)
		equal(t, fmt.Sprint(done), "{1 1 map[deleted:1 updated:1]}")
		w.holds("a a")
	})
}

func TestImportNamesTheBadLineAndStoresNothing(t *testing.T) {
	w := newWorld(t, storetest.SQLite(t))
	for bad, want := range map[string]string{
		`{"name":"x"}`:                                       `it has no "server"`,
		`{"server":"A","name":"x"}`:                          `is spelled "a" on an earlier line`,
		`{"server":7,"name":"x"}`:                            `its "server" must be a string`,
		`{"server":"a\nb","name":"x"}`:                       "must be one line",
		`{"server":"a"}`:                                     `no "name"`,
		`{"server":"a","name":x}`:                            "not valid JSON",
		`{"server":"b","name":"x","name":"y"}`:               "not a strict JSON object",
		`{"server":"a","name":"one","description":"Other."}`: "a different tool of that name",
		`{"server":"a","name":"three"}`:                      "limit of 2 tools",
	} {
		in := file(`{"server":"a","name":"one"}`, "", `{"server":"a","name":"two"}`, bad, `{"server":"z","name":"last"}`)
		utf16, err := unicode.UTF16(unicode.LittleEndian, unicode.UseBOM).NewEncoder().Bytes(in.Data)
		must(t, err)
		for _, in.Data = range [][]byte{in.Data, utf16} {
			_, err := in.Run(t.Context(), w.Store)
			says(t, err, "line 4: ")
			says(t, err, want)
		}
	}
	w.holds("")
}

func TestRecordsAreRedoneWhenTheClassifierRises(t *testing.T) {
	eachWorld(t, func(t *testing.T, w *world) {
		w.imports(`{"server":"a","name":"delete_user","description":"Delete a user."}`)
		current := w.imported("a")
		old := w.imported("a")
		old.Server.Classifier = risk.Version - 1
		old.Server.Record.Grade = "F"
		old.Tools[0].Assessment.Category = risk.Read
		must(t, w.Store.PutCatalog(t.Context(), nil, old))
		equal(t, w.imported("a").Tools[0].Assessment.Category, risk.Read)
		must(t, Reassess(t.Context(), w.Store))
		redone := w.imported("a")
		equal(t, fmt.Sprint(redone.Tools, redone.Server.Record), fmt.Sprint(current.Tools, current.Server.Record))
		equal(t, w.lastChange().Detail.PreviousGrade, "F")

		// What was read before that change no longer overwrites it.
		must(t, w.Store.PutCatalog(t.Context(), nil, old))
		equal(t, w.imported("a").Server.Classifier, risk.Version)
	})
}
