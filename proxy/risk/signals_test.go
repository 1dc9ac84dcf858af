package risk_test

import (
	"os"
	"strings"
	"testing"

	"toolgate/proxy/risk"
)

func TestSignalsThatChangeTheRecommendation(t *testing.T) {
	data, err := os.ReadFile("testdata/signals.txt")
	if err != nil {
		t.Fatal(err)
	}
	actions := map[string]string{
		risk.SignalReturnsSecrets: risk.ActionRequireApproval,
		risk.SignalMerges:         risk.ActionRequireApproval,
		risk.SignalBrowserAction:  risk.ActionAllow,
	}
	for _, cells := range rows(string(data)) {
		a := risk.Classify(tool(cells[1], cells[2], cells[3]))
		for signal, action := range actions {
			if want := cells[0] == signal; a.Has(signal) != want {
				t.Errorf("%s: has %s is %t", strings.Join(cells[1:], " | "), signal, !want)
			} else if got := risk.Recommend(a).Action; want && got != action {
				t.Errorf("%s: the advice is %s, want %s", cells[1], got, action)
			}
		}
	}
}

func TestASearchStaysAReadThoughItsServerCallsEveryPostDestructive(t *testing.T) {
	for raw, want := range map[string]risk.Category{
		`"name":"API-post-search","description":"Wiki | Search by title"`:                                             risk.Read,
		`"name":"query-table","description":"Query a table","inputSchema":{"properties":{"filter":{}}}`:               risk.Read,
		`"name":"query-table","description":"Query a table","inputSchema":{"properties":{"query":{"type":"string"}}}`: risk.Destructive,
		`"name":"search_and_fix","description":"Search files and delete the broken ones"`:                             risk.Destructive,
	} {
		a := risk.Classify(parse(t, `{"annotations":{"destructiveHint":true},`+raw+`}`))
		if a.Category != want || want == risk.Read && !a.NeedsReview {
			t.Errorf("%s: got %+v", raw, a)
		}
	}
}

func TestADoubtfulReadingIsMarked(t *testing.T) {
	for _, c := range []struct {
		name, description string
		marked            bool
	}{
		{"get_letters", "Get letters. This also marks them as read.", true},
		{"load_preset", "Load a preset.", true},
		{"create_invoice", "Create an invoice.", true},
		{"remove_guest", "Remove a guest from an event.", true},
		{"get_letters", "Get letters.", false},
		{"delete_letter", "Delete a letter.", false},
	} {
		if a := risk.Classify(tool(c.name, c.description, "")); a.NeedsReview != c.marked {
			t.Errorf("%s: got %+v", c.description, a)
		}
	}
}
