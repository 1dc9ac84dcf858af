package policy

import (
	"maps"
	"slices"
	"strconv"
	"strings"
	"time"

	"toolgate/proxy/policy/document"
	"toolgate/proxy/risk"
)

// Usage is what agents really used of a server.
type Usage struct {
	Tools              []ToolUse
	Resources, Prompts bool
}

// ToolUse is one tool's part of a Usage.
type ToolUse struct {
	Name          string
	PeakPerMinute int64 // the most calls that one agent made within a minute
	Approved      bool  // its calls ran with a person's approval, which the draft keeps
	// Worst is the most severe category that its calls got, set where each call has its own.
	Worst risk.Category
}

// Suggest drafts the least policy that allows a usage. A tool's rate limit is
// twice its peak, since a sliding minute can span two minutes of the clock.
func Suggest(usage Usage) string {
	const leastRate = 5
	uses := map[string]ToolUse{}
	for _, use := range usage.Tools {
		use.PeakPerMinute = max(use.PeakPerMinute, uses[use.Name].PeakPerMinute)
		use.Approved = use.Approved || uses[use.Name].Approved
		uses[use.Name] = use
	}
	delete(uses, "")
	tools := document.NewMap()
	root := document.NewMap().WithText("version", "1").WithText("default", Deny.String())
	for _, name := range slices.Sorted(maps.Keys(uses)) {
		use := uses[name]
		verdict := Allow
		if use.Approved {
			verdict = RequireApproval
		}
		rate := RateLimit{Max: max(2*use.PeakPerMinute, leastRate), Window: time.Minute}
		entry := document.NewMap().WithText("action", verdict.String()).With("rate_limit", rate.node())
		if use.Worst != "" {
			if root.Get("classify_by") == nil {
				root.WithText("classify_by", ByArguments)
			}
			entry.With("when", document.NewList(noWorseThan(use.Worst)))
		}
		tools.Fields = append(tools.Fields, document.Field{Key: document.NewString(Literal(name)), Value: entry})
	}
	section := func(used bool) *document.Node {
		if used {
			return document.NewInlineMap().WithText("action", Allow.String())
		}
		return document.NewInlineMap().WithText("action", Deny.String())
	}
	root.With("tools", tools).With("resources", section(usage.Resources)).With("prompts", section(usage.Prompts))
	return "# Drafted from recorded calls: what agents used, at twice their peak rate. Everything else is denied.\n" +
		"# It has none of the earlier policy's conditions, budgets, guards or hidden tools. Copy over those that you need.\n" + root.YAML()
}

// noWorseThan is a rule that denies the calls of any more severe category.
func noWorseThan(worst risk.Category) *document.Node {
	var used []string
	for _, category := range risk.Categories() {
		if !category.Exceeds(worst) {
			used = append(used, strconv.Quote(string(category)))
		}
	}
	return document.NewMap().WithText("if", "!(tool.category in ["+strings.Join(used, ", ")+"])").WithText("action", Deny.String())
}
