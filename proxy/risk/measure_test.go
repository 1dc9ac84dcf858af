//go:build measure

package risk_test

import (
	"crypto/sha256"
	"flag"
	"fmt"
	"os"
	"strings"
	"testing"

	"github.com/go-json-experiment/json"

	"toolgate/proxy/risk"
)

var (
	labelledPath = flag.String("labelled", "", "JSON Lines of tools, each with server, category and an optional borderline")
	toolsPath    = flag.String("tools", "", "JSON Lines of ordinary tools")
	half         = flag.String("half", "both", "which servers to score: tuning, held-out, both (each apart) or all (together)")
	listRows     = flag.Bool("list", false, "list the tuning half's errors, or every tool's assessment")
)

type label struct {
	Server     string        `json:"server"`
	Category   risk.Category `json:"category"`
	Borderline bool          `json:"borderline"`
}

// half puts all of a server's tools on one side, so that its habits of wording
// cannot leak from one half into the other.
func (l label) half() string {
	if sha256.Sum256([]byte(l.Server))[0]%2 == 1 {
		return "held-out"
	}
	return "tuning"
}

type share struct{ hits, total int }

func (s *share) count(hit bool) {
	if s.total++; hit {
		s.hits++
	}
}

func (s share) percent() float64 { return 100 * float64(s.hits) / float64(s.total) }
func (s share) String() string   { return fmt.Sprintf("%.2f%% (%d/%d)", s.percent(), s.hits, s.total) }

func readTools(tb testing.TB, path, flagName string) []risk.Definition {
	tb.Helper()
	data, err := os.ReadFile(path)
	if err != nil {
		tb.Fatalf("give a file with -%s: %v", flagName, err)
	}
	tools, err := risk.ReadDefinitions(data)
	if err != nil || len(tools) == 0 {
		tb.Fatalf("%s: %d tools: %v", path, len(tools), err)
	}
	return tools
}

func row(def risk.Definition, a risk.Assessment) string {
	return fmt.Sprintf("%s\t%s\t%s\t%.150s\t%q\t%v", a.Category, a.Confidence, def.Name,
		strings.Join(strings.Fields(def.Description), " "), a.Evidence, a.SignalNames())
}

func TestMeasureAccuracy(t *testing.T) {
	tools := readTools(t, *labelledPath, "labelled")
	sides := []string{*half}
	if *half == "both" {
		sides = []string{"tuning", "held-out"}
	}
	for _, side := range sides {
		var all, clear, missed, marked share
		for _, def := range tools {
			var want label
			if err := json.Unmarshal(def.Raw, &want); err != nil || !want.Category.Valid() {
				t.Fatalf("%s has no valid label: %v", def.Name, err)
			}
			if side != "all" && want.half() != side {
				continue
			}
			got := risk.Classify(def)
			all.count(got.Category == want.Category)
			if !want.Borderline {
				clear.count(got.Category == want.Category)
			}
			if want.Category.Level() == risk.Critical {
				missed.count(got.Risk == risk.Low || got.Risk == risk.Medium)
			}
			if got.Category != want.Category {
				marked.count(got.NeedsReview)
			}
			if *listRows && side != "held-out" && got.Category != want.Category {
				fmt.Printf("want %s (borderline %t)\t%s\n", want.Category, want.Borderline, row(def, got))
			}
		}
		t.Logf("%s: without borderline %v, all rows %v, critical classed below execute %v", side, clear, all, missed)
		t.Logf("%s: mistakes marked for review %v", side, marked)
		if clear.percent() < 95 || all.percent() < 90 || missed.percent() > 3 {
			t.Errorf("%s misses a target: 95%% without borderline rows, 90%% with them, at most 3%% below execute", side)
		}
	}
}

func TestMeasureRates(t *testing.T) {
	var poisoned, review, unsure share
	for _, def := range readTools(t, *toolsPath, "tools") {
		a := risk.Classify(def)
		poisoned.count(a.Has(risk.SignalPoisoning))
		review.count(a.NeedsReview)
		unsure.count(a.Confidence == risk.LowConfidence)
		if *listRows {
			fmt.Println(row(def, a))
		}
		if a.Has(risk.SignalPoisoning) {
			t.Logf("%s: %s", def.Name, a.Signals[0].Evidence)
		}
	}
	t.Logf("poisoning %v, low confidence %v, marked for review %v", poisoned, unsure, review)
	if review.percent() >= 10 {
		t.Error("under 10% of ordinary tools may be marked for review")
	}
	if poisoned.percent() >= 0.5 {
		t.Error("the poisoning signal must stay under 0.5% of ordinary tools")
	}
}

func BenchmarkMeasureFile(b *testing.B) {
	tools := readTools(b, *toolsPath, "tools")
	for b.Loop() {
		for _, def := range tools {
			risk.Classify(def)
		}
	}
	b.ReportMetric(float64(len(tools)), "tools/op")
}
