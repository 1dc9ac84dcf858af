package policy

import (
	"encoding/json"
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"regexp"
	"slices"
	"strconv"
	"strings"
	"testing"

	"github.com/google/jsonschema-go/jsonschema"
	"go.yaml.in/yaml/v3"
	"golang.org/x/text/encoding/unicode"

	"toolgate/proxy/policy/document"
	"toolgate/proxy/risk"
)

// failer is what *testing.T, *testing.B and *rapid.T share.
type failer interface {
	Helper()
	Fatalf(format string, args ...any)
}

func check(t failer, err error) {
	t.Helper()
	if err != nil {
		t.Fatalf("unexpected error: %v", err)
	}
}

func mustLoad(t failer, text string, opts Options) *Loaded {
	t.Helper()
	loaded, err := Load([]byte(text), opts)
	if err != nil {
		t.Fatalf("Load: %v\n%s", err, text)
	}
	return loaded
}

func mustCompile(t failer, text string) *Policy {
	t.Helper()
	p, err := Compile(text)
	if err != nil {
		t.Fatalf("Compile: %v\n%s", err, text)
	}
	return p
}

// corpus returns the documents in a folder of testdata. Each holds its own cases as `tests`.
func corpus(t failer, folder string) map[string]string {
	files, err := filepath.Glob(filepath.Join("testdata", folder, "*"))
	if err != nil || len(files) == 0 {
		t.Fatalf("no documents in %s: %v", folder, err)
	}
	texts := map[string]string{}
	for _, file := range files {
		text, err := os.ReadFile(file)
		check(t, err)
		texts[file] = string(text)
	}
	return texts
}

func schemaError(t *testing.T, text string) error {
	var s jsonschema.Schema
	check(t, json.Unmarshal(Schema(), &s))
	resolved, err := s.Resolve(nil)
	check(t, err)
	doc, err := document.Parse(text)
	check(t, err)
	var instance any
	check(t, json.Unmarshal([]byte(doc.Root.JSON()), &instance))
	return resolved.Validate(instance)
}

func hasRemark(remarks []Problem, line int, words string) bool {
	return slices.ContainsFunc(remarks, func(p Problem) bool { return p.Line == line && strings.Contains(p.Message, words) })
}

func TestCorpusLoadsAndPassesItsOwnTests(t *testing.T) {
	wantedNotice := regexp.MustCompile(`notice (\d+): (.*)`)
	for file, text := range corpus(t, "*") {
		t.Run(file, func(t *testing.T) {
			loaded := mustLoad(t, text, Options{})
			for _, want := range wantedNotice.FindAllStringSubmatch(text, -1) {
				if line, _ := strconv.Atoi(want[1]); !hasRemark(loaded.Notices, line, want[2]) {
					t.Errorf("missing %s in\n%v", want[0], Problems(loaded.Notices))
				}
			}
			if again := mustLoad(t, loaded.Text, Options{}); again.Text != loaded.Text {
				t.Errorf("stored text changed on a second load:\n%s", again.Text)
			}
		})
	}
}

func TestShippedPoliciesLoadAndFitTheSchema(t *testing.T) {
	texts := corpus(t, "valid")
	texts["recommended"] = Recommended()
	texts["converted"] = mustLoad(t, corpus(t, "lenient")["testdata/lenient/intercept.yaml"], Options{}).Text
	for _, recipe := range Recipes() {
		texts[recipe.Name] = recipe.Text
		if notices := mustLoad(
			t,
			recipe.Text,
			Options{},
		).Notices; len(notices) > 0 || !strings.Contains(recipe.Text, "# Gaps:") ||
			!strings.Contains(recipe.Text, "\ntests:") {
			t.Errorf("the recipe %s needs gaps, tests and no notices: %v", recipe.Name, notices)
		}
	}
	for name, text := range texts {
		if err := schemaError(t, text); err != nil {
			t.Errorf("%s: %v", name, err)
		}
	}
}

func TestInvalidDocumentsNameThePlaceAndTheCause(t *testing.T) {
	var cases []struct {
		Text, At, Says string
		Schema         bool
	}
	data, err := os.ReadFile("testdata/invalid.yaml")
	check(t, err)
	check(t, yaml.Unmarshal(data, &cases))
	for _, c := range cases {
		_, err := Load([]byte(c.Text), Options{})
		problems, _ := errors.AsType[Problems](err)
		if len(problems) == 0 || !strings.HasPrefix(problems[0].String(), c.At+": ") || !strings.Contains(problems[0].Message, c.Says) {
			t.Errorf("%q: got %v, want %s and %q", c.Text, err, c.At, c.Says)
		}
		if c.Schema && schemaError(t, c.Text) == nil {
			t.Errorf("%q fits the schema", c.Text)
		}
	}
}

func TestOversizedDocumentsAreRefused(t *testing.T) {
	bomb := "a0: &a0 [x, x, x, x, x, x, x, x]\n"
	for i := 1; i < 12; i++ {
		bomb += fmt.Sprintf("a%d: &a%d [%s]\n", i, i, strings.Repeat(fmt.Sprintf("*a%d,", i-1), 8))
	}
	for says, text := range map[string]string{
		"aliases expand": bomb, "larger than": strings.Repeat("#", MaxSize+1), "nested": `{"a":` + strings.Repeat("[", 100_000),
		"not UTF-8": "description: caf\xe9",
	} {
		if _, err := Load([]byte(text), Options{}); err == nil || !strings.Contains(err.Error(), says) {
			t.Errorf("got %v, want %q", err, says)
		}
	}
}

func TestSavedFormsReadAsTheCleanOne(t *testing.T) {
	clean := "# Blåbær\n" + Recommended()
	forms := []string{"\ufeff" + clean, strings.ReplaceAll(clean, "\n", "\r\n"), strings.ReplaceAll(clean, "\n", "\r")}
	for _, order := range []unicode.Endianness{unicode.LittleEndian, unicode.BigEndian} {
		for _, mark := range []unicode.BOMPolicy{unicode.UseBOM, unicode.IgnoreBOM} {
			wide, err := unicode.UTF16(order, mark).NewEncoder().String(clean)
			check(t, err)
			forms = append(forms, wide)
		}
	}
	for i, form := range forms {
		if got := mustLoad(t, form, Options{}).Text; got != clean {
			t.Errorf("form %d read as %q", i, got)
		}
	}
}

func TestAMisspeltSignalGetsANotice(t *testing.T) {
	notices := mustLoad(t, `default: allow
all_tools:
  when:
    - {if: '"bulk" in tool.signals && tool.risk == "high" && tool.category in ["read", "write"]', action: deny}
    - {if: '"blk" in tool.signals', action: deny}
`, Options{}).Notices
	if len(notices) != 1 || !hasRemark(notices, 5, `did you mean "bulk"`) {
		t.Errorf("want one notice, on line 5, got\n%v", Problems(notices))
	}
}

func TestNoticesAgainstTheServersTools(t *testing.T) {
	tools := []Tool{
		{Name: "push_files", Category: risk.Write, InputSchema: []byte(`{"type":"object","properties":{"branch":{"type":"string"}}}`)},
		{Name: "star", Category: risk.Write, InputSchema: []byte(`{"type":"object"}`)},
	}
	notices := mustLoad(t, `default: allow
hide: [push_file, "admin_*"]
tools:
  github__push_files: {}
  push_files: {when: [{if: args.brnch == "main", action: deny}]}
categories:
  write: {when: [{if: has(args.branch), action: deny}]}
`, Options{Tools: tools}).Notices
	for _, want := range []Problem{
		{Line: 2, Message: `did you mean "push_files"`}, {Line: 2, Message: "matches none"},
		{Line: 4, Message: `"push_files"? A policy uses`},
		{Line: 5, Message: `did you mean "branch"`}, {Line: 7, Message: `schema of "star"`},
	} {
		if !hasRemark(notices, want.Line, want.Message) || len(notices) != 5 {
			t.Errorf("want %v among five notices, got\n%v", want, Problems(notices))
		}
	}
}

func TestHideOnlyDocumentAddsToThePolicyInForce(t *testing.T) {
	const hideOnly = `{"version":"1","default":"deny","hide":["drop"]}`
	for _, c := range []struct {
		name, text string
		opts       Options
		other      Verdict
	}{
		{"offline", hideOnly, Options{}, Allow},
		{"current", hideOnly, Options{Current: "default: require_approval # mine\nhide: [old]\n"}, RequireApproval},
		{"baseline", hideOnly, Options{Baseline: true}, Allow},
		{"lockdown", `{"default":"deny","hide":["drop"],"tools":{}}`, Options{}, Deny},
	} {
		loaded := mustLoad(t, c.text, c.opts)
		rules := Rules{Policy: mustCompile(t, loaded.Text)}
		if got := rules.Decide(callOf("list", risk.Read, "")).Verdict; got != c.other || !rules.Hides(Tool{Name: "drop"}) {
			t.Errorf("%s: other tools get %s under\n%s", c.name, got, loaded.Text)
		}
		if hasRemark(loaded.Notices, 1, "`tools: {}`") != (c.other != Deny) {
			t.Errorf("%s: notices %v", c.name, loaded.Notices)
		}
		if c.opts.Current != "" && !strings.Contains(loaded.Text, "# mine\nhide: [old, drop]") {
			t.Errorf("the current text was not kept:\n%s", loaded.Text)
		}
	}
	_, err := Load([]byte(hideOnly), Options{Current: "tests: [{tool: drop, expect: allow}]"})
	if err == nil || !strings.Contains(err.Error(), "expects allow") {
		t.Errorf("hiding a tool that a test needs gave %v", err)
	}
}

func FuzzLoad(f *testing.F) {
	for _, text := range corpus(f, "*") {
		f.Add([]byte(text))
	}
	f.Add([]byte(`{"default":"deny","hide":["a"]}`))
	f.Add([]byte("tools:\n  ? a\n  : reason: |\n      x\nhide: [a: b]"))
	f.Fuzz(func(t *testing.T, source []byte) {
		loaded, err := Load(source, Options{})
		if err != nil {
			if problems, _ := errors.AsType[Problems](err); len(problems) == 0 || problems[0].Line < 1 || problems[0].Column < 1 {
				t.Fatalf("an error without a position: %v", err)
			}
			return
		}
		mustCompile(t, loaded.Text)
		for _, action := range []string{"deny", ActionInherit} {
			if text, err := SetToolRule(
				loaded.Text,
				"a",
				ToolRule{Action: action},
			); err == nil &&
				mustCompile(t, text).ToolRule("a").Action != action {
				t.Fatalf("the edit did not take:\n%s", text)
			}
		}
	})
}
