package risk

import (
	"fmt"
	"slices"
)

// Auth is how a server answered a request that had no credentials.
type Auth string

// The auth postures.
const (
	AuthUnknown Auth = ""
	AuthNone    Auth = "none"
	AuthKey     Auth = "key"
	AuthOAuth   Auth = "oauth"
)

// Facts are what is known of a server.
type Facts struct {
	// Scanned is false until the server's tools have been read.
	Scanned bool
	Tools   []Assessment
	// Instructions is what Poisoning found in the server's instructions.
	Instructions []Signal
	Auth         Auth
	// Local marks a server that no network reaches: one on loopback or behind a
	// connector, or a pasted list. Transport and auth then cost nothing.
	Local bool
	// TLS says that the host's certificate was verified.
	TLS       bool
	Namespace NamespaceCheck
	// Lookalike is the vendor whose name the server imitates, if any.
	Lookalike string
}

// Deduction is one item of a grade.
type Deduction struct {
	Name   string `json:"name"`
	Points int    `json:"points"`
	Reason string `json:"reason"`
}

// Report is a server's grade and how it came about.
type Report struct {
	// Letter is A, B, C, D or F, and empty for a server that was not scanned.
	Letter string `json:"letter"`
	Score  int    `json:"score"`
	// Deductions are in order of size, largest first.
	Deductions []Deduction `json:"deductions"`
}

// Grade rates how much care a server needs, from A to F. docs/risk.md
// publishes the formula: change both together.
func Grade(f Facts) Report {
	report := Report{Deductions: []Deduction{}}
	if !f.Scanned {
		return report
	}
	report.Score = 100
	for _, d := range slices.Concat(toolDeductions(f.Tools), serverDeductions(f)) {
		if d.Points > 0 {
			report.Deductions = append(report.Deductions, d)
			report.Score = max(0, report.Score-d.Points)
		}
	}
	slices.SortStableFunc(report.Deductions, func(a, b Deduction) int { return b.Points - a.Points })
	report.Letter = string("FFFFFFDCBAA"[report.Score/10])
	return report
}

func toolDeductions(tools []Assessment) []Deduction {
	// The base is for having any such tool, so harmless ones cannot dilute it.
	item := func(name string, base, byShare int, what string, counts func(Assessment) bool) Deduction {
		n := 0
		for _, tool := range tools {
			if counts(tool) {
				n++
			}
		}
		if n == 0 {
			return Deduction{}
		}
		return Deduction{name, base + byShare*n/len(tools), fmt.Sprintf("Tools that %s: %d of %d.", what, n, len(tools))}
	}
	in := func(c Category) func(Assessment) bool { return func(a Assessment) bool { return a.Category == c } }
	return []Deduction{
		item("poisoned_tools", 45, 0, "look poisoned", func(a Assessment) bool { return a.Has(SignalPoisoning) }),
		item("financial_tools", 11, 10, "move money", in(Financial)),
		item("destructive_tools", 11, 10, "destroy data", in(Destructive)),
		item("execute_tools", 6, 10, "run code or actions", in(Execute)),
		item("write_tools", 0, 5, "change data", in(Write)),
		item("unclear_tools", 0, 10, "do not say clearly what they do", func(a Assessment) bool { return a.Confidence == LowConfidence }),
		item("annotation_conflicts", 5, 0, "contradict their annotations", func(a Assessment) bool { return a.Has(SignalContradiction) }),
	}
}

func serverDeductions(f Facts) []Deduction {
	var all []Deduction
	add := func(applies bool, name string, points int, reason string) {
		if applies {
			all = append(all, Deduction{name, points, reason})
		}
	}
	acts := slices.ContainsFunc(f.Tools, func(a Assessment) bool { return a.Category.Level() != Low })
	add(len(f.Instructions) > 0, "poisoned_instructions", 45, "The server's instructions look poisoned.")
	add(f.Lookalike != "", "lookalike", 30, "Its name or host imitates "+f.Lookalike+".")
	add(f.Namespace == NamespaceMismatch, "namespace_mismatch", 10, "Its host is outside the domain of its registry namespace.")
	add(!f.Local && !f.TLS, "no_tls", 20, "Its connection is not protected by a verified certificate.")
	add(!f.Local && f.Auth == AuthNone && acts, "no_auth", 15, "It asks for no credentials, yet has tools that do more than read.")
	add(!f.Local && f.Auth == AuthKey, "static_key", 3, "It takes a fixed key, not OAuth.")
	add(!f.Local && f.Auth == AuthUnknown, "unknown_auth", 3, "How it checks its callers is not known.")
	return all
}
