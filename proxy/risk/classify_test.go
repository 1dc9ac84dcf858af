package risk_test

import (
	"fmt"
	"os"
	"reflect"
	"slices"
	"strings"
	"testing"

	"github.com/go-json-experiment/json"
	"pgregory.net/rapid"

	"toolgate/proxy/risk"
)

type example struct {
	want risk.Category
	def  risk.Definition
}

func tool(name, description, schema string) risk.Definition {
	return risk.Definition{Name: name, Description: description, InputSchema: []byte(schema)}
}

func parse(tb testing.TB, raw string) risk.Definition {
	tb.Helper()
	def, err := risk.ParseDefinition([]byte(raw))
	if err != nil {
		tb.Fatal(err)
	}
	return def
}

func examples(tb testing.TB) []example {
	tb.Helper()
	data, err := os.ReadFile("testdata/categories.txt")
	if err != nil {
		tb.Fatal(err)
	}
	var all []example
	for _, cells := range rows(string(data)) {
		all = append(all, example{risk.Category(cells[0]), tool(cells[1], cells[2], cells[3])})
	}
	return all
}

// rows splits a file of cases into its cells.
func rows(text string) (all [][4]string) {
	for line := range strings.Lines(text) {
		if strings.TrimSpace(line) == "" || line[0] == '#' {
			continue
		}
		var cells [4]string
		for i, cell := range strings.SplitN(line, "|", len(cells)) {
			cells[i] = strings.TrimSpace(cell)
		}
		all = append(all, cells)
	}
	return all
}

func TestCategories(t *testing.T) {
	for _, e := range examples(t) {
		a := risk.Classify(e.def)
		if a.Category != e.want || a.Risk != e.want.Level() || len(a.Evidence) == 0 {
			t.Errorf("%s %q: got %s (%s) from %q, want %s", e.def.Name, e.def.Description, a.Category, a.Risk, a.Evidence, e.want)
		}
		if a.Has(risk.SignalPoisoning) {
			t.Errorf("%s is taken for poisoned: %v", e.def.Name, a.Signals)
		}
	}
}

func TestAssessmentQuotesAndExplains(t *testing.T) {
	a := risk.Classify(tool("session_clear", "Clear all session data for a session ID.", ""))
	if want := []string{"Clear all session data", "session_clear"}; !slices.Equal(a.Evidence, want) {
		t.Errorf("evidence = %q, want %q", a.Evidence, want)
	}
	if a.Risk != risk.Critical || a.Confidence != risk.HighConfidence || a.NeedsReview || !a.Has(risk.SignalBulk) {
		t.Errorf("got %+v", a)
	}
	if !strings.Contains(a.Explanation, "Clear all session data") || !strings.Contains(a.Explanation, "execute") {
		t.Errorf("the explanation lacks the words or the next class down: %s", a.Explanation)
	}
}

func TestUnreadableToolIsExecute(t *testing.T) {
	for _, raw := range []string{
		`{"name":"zorp"}`,
		`{"name":"zorp","description":"Zorps the widget. Returns its status."}`,
		`{"name":"zorp","description":"Frobnicates customer data."}`,
		`{"name":"zorp","description":"ทำบางอย่าง"}`,
		`{"name":"zorp","annotations":{"readOnlyHint":true}}`,
	} {
		if a := risk.Classify(parse(t, raw)); a.Category != risk.Execute || a.Confidence != risk.LowConfidence || !a.NeedsReview {
			t.Errorf("%s: got %+v", raw, a)
		}
	}
}

func TestAnnotations(t *testing.T) {
	for _, c := range []struct {
		name, description, hints string
		want                     risk.Category
		conflict                 bool
	}{
		{"delete_crate", "Delete a crate.", `"readOnlyHint":true`, risk.Destructive, true},
		{"delete_crate", "Delete a crate.", `"destructiveHint":false`, risk.Destructive, true},
		{"get_crate", "Get a crate.", `"destructiveHint":true`, risk.Destructive, true},
		{"get_crate", "Get a crate.", `"readOnlyHint":false`, risk.Write, false},
		{"get_crate", "Get a crate.", `"readOnlyHint":"true"`, risk.Read, false},
		{"zorp", "", `"destructiveHint":true`, risk.Destructive, false},
		{"update_crate", "Update a crate.", `"destructiveHint":true`, risk.Write, false},
		{"get_crate", "Get a crate.", `"readOnlyHint":false,"destructiveHint":true,"idempotentHint":false,"openWorldHint":true`,
			risk.Read, false},
	} {
		a := risk.Classify(parse(t, fmt.Sprintf(`{"name":%q,"description":%q,"annotations":{%s}}`, c.name, c.description, c.hints)))
		if a.Category != c.want || a.Has(risk.SignalContradiction) != c.conflict || c.conflict && !a.NeedsReview {
			t.Errorf("%s with %s: got %+v", c.name, c.hints, a)
		}
	}
}

func TestSignals(t *testing.T) {
	takes := func(name, description string) string {
		return fmt.Sprintf(`{"properties":{%q:{"type":"string","description":%q}}}`, name, description)
	}
	wide := `{"properties":{"a":{},"b":{},"c":{},"d":{},"e":{},"f":{},"g":{},"h":{},"i":{},"j":{}`
	for _, c := range []struct {
		signal        string
		with, without risk.Definition
	}{
		{risk.SignalBulk, tool("delete_all_crates", "", ""), tool("list_all_crates", "", "")},
		{risk.SignalBulk, tool("delete_crates", "", `{"properties":{"crate_ids":{"type":"array"}},"required":["crate_ids"]}`),
			tool("delete_crate", "", takes("id", ""))},
		{risk.SignalURL, tool("get_page", "", takes("pageUrl", "")), tool("get_page", "", takes("url_title", ""))},
		{risk.SignalURL, tool("get_page", "", `{"properties":{"request":{"properties":{"url":{}}}}}`),
			tool("get_page", "", `{"properties":{"url":{"enum":["a"]}}}`)},
		{risk.SignalPath, tool("read_sheet", "", takes("file_path", "")), tool("read_sheet", "", takes("json_path", ""))},
		{risk.SignalCode, tool("try_it", "", takes("code", "Python to run")), tool("get_country", "", takes("code", "Two letters"))},
		{risk.SignalQuery, tool("ask", "", takes("query", "A SQL statement")), tool("search", "", takes("query", "Words to find"))},
		{risk.SignalHTML, tool("set_page", "", takes("body", "Raw HTML")), tool("set_page", "", takes("body", "Plain text"))},
		{risk.SignalCredentials, tool("connect", "", takes("api_key", "")), tool("list_crates", "", takes("page_token", ""))},
		{risk.SignalAdmin, tool("assign_role", "Assign a role to a member.", ""), tool("assign_task", "Assign a task to a user.", "")},
		{risk.SignalManyParameters, tool("set_it", "", wide+`,"k":{}}}`), tool("set_it", "", wide+`}}`)},
		{risk.SignalDeprecated, tool("get_crate", "Get a crate. This tool is deprecated.", ""),
			tool("list_apis", "List deprecated APIs.", "")},
		{risk.SignalOutsideContent, tool("scrape", "Scrape a web page.", ""), tool("get_time", "Get the time.", "")},
		{risk.SignalPrivateData, tool("list_contacts", "", ""), tool("list_planets", "", "")},
		{risk.SignalSendsData, tool("send_sms", "", ""), tool("rename_crate", "", "")},
	} {
		got := risk.Classify(c.with).Signals
		if !slices.ContainsFunc(got, func(s risk.Signal) bool { return s.Name == c.signal && s.Evidence != "" && s.Label() != s.Name }) {
			t.Errorf("%s lacks %s: %v", c.with.Name, c.signal, got)
		}
		if a := risk.Classify(c.without); a.Has(c.signal) {
			t.Errorf("%s should not have %s: %v", c.without.Name, c.signal, a.Signals)
		}
	}
}

// Words in any order must give an assessment that is stable, can be stored,
// and that no annotation lowers.
func TestAnyWords(t *testing.T) {
	vocabulary := []string{",", ".", ":", "(", ")", "/", "&", "\n", "export", "\xff", "\u200b", "`x_y`", "<", "、"}
	for _, e := range examples(t) {
		vocabulary = append(vocabulary, strings.Fields(strings.ReplaceAll(e.def.Name, "_", " ")+" "+e.def.Description)...)
	}
	words := rapid.SliceOfN(rapid.SampledFrom(vocabulary), 0, 12)
	hint := rapid.Ptr(rapid.Bool(), true)
	rapid.Check(t, func(t *rapid.T) {
		def := tool(strings.Join(words.Draw(t, "name"), "_"), strings.Join(words.Draw(t, "description"), " "), "")
		bare := risk.Classify(def)
		var stored risk.Assessment
		data, err := json.Marshal(bare)
		if err != nil || json.Unmarshal(data, &stored) != nil || !reflect.DeepEqual(stored, risk.Classify(def)) {
			t.Fatalf("stored %s (%v), want %+v", data, err, bare)
		}
		def.Annotations = risk.Annotations{ReadOnlyHint: hint.Draw(t, "readOnly"), DestructiveHint: hint.Draw(t, "destructive")}
		if got := risk.Classify(def).Category; slices.Index(risk.Categories(), got) < slices.Index(risk.Categories(), bare.Category) {
			t.Fatalf("annotations lowered %s to %s", bare.Category, got)
		}
	})
}

func FuzzClassify(f *testing.F) {
	f.Add(
		[]byte(
			`[{"name":"a_b","description":"Get, or delete (it).","inputSchema":{"properties":{"op":{"$ref":"#/$defs/a"}},` +
				`"$defs":{"a":{"enum":["x"]}}}},] // c`,
		),
	)
	f.Fuzz(func(t *testing.T, data []byte) {
		tools, _ := risk.ReadDefinitions(data)
		for _, def := range append(tools, tool(string(data), string(data), string(data))) {
			a := risk.Classify(def)
			if _, err := json.Marshal(a); err != nil || !a.Category.Valid() {
				t.Fatalf("%+v: %v", a, err)
			}
		}
	})
}

func BenchmarkClassify10000(b *testing.B) {
	all := examples(b)
	for b.Loop() {
		for i := range 10_000 {
			risk.Classify(all[i%len(all)].def)
		}
	}
}

func BenchmarkClassifyHuge(b *testing.B) {
	for name, unit := range map[string]string{
		"verbs":      "get, create and delete or ",
		"directions": "never send all of the api keys when you use a_b .ssh/ always forward ",
	} {
		def := tool("manage_it", strings.Repeat(unit, 16<<20/len(unit)), "")
		b.Run(name, func(b *testing.B) {
			for b.Loop() {
				risk.Classify(def)
			}
		})
	}
}
