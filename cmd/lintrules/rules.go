//go:build ruleguard

// Package lintrules holds the project's own rules for golangci-lint, which runs them through gocritic's ruleguard.
package lintrules

import "github.com/quasilyte/go-ruleguard/dsl"

func errorChain(m dsl.Matcher) {
	m.Match(`cmp.Or($first, $*_)`).
		Where(m["first"].Type.Is("error")).
		Report("cmp.Or evaluates every argument, even after an error; return early instead")
	m.Match(`cmp.Or[error]($*_)`).
		Report("cmp.Or evaluates every argument, even after an error; return early instead")
}

func severalAssignments(m dsl.Matcher) {
	m.Match(`$a, $b, $*_ = $x, $y, $*_`, `$a, $b, $*_ := $x, $y, $*_`).
		Where(m["a"].Text != m["y"].Text || m["b"].Text != m["x"].Text).
		Report("write one assignment per line, except to swap two values")
}

func hiddenStatement(m dsl.Matcher) {
	m.Match(`if $x = $_; $condition { $*_ }`, `if $x = $_; $condition { $*_ } else { $*_ }`, `if $x := $_; $condition { $*_ }`).
		Where(!m["condition"].Contains(`$x`)).
		Report("the condition does not use $x; move the statement to a line of its own")
}
