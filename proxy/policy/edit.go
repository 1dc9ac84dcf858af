package policy

import (
	"cmp"
	"errors"
	"fmt"
	"slices"
	"strconv"
	"strings"
	"time"
	"unicode/utf8"

	"github.com/shopspring/decimal"

	"toolgate/proxy/policy/document"
	"toolgate/proxy/risk"
)

// The actions of a ToolRule beyond the verdicts.
const (
	ActionHide    = "hide"
	ActionInherit = "inherit"
)

// RateLimit is a rate limit as a form shows it.
type RateLimit struct {
	Max    int64
	Window time.Duration
	Per    Scope // "" is written as PerAgent
}

// ToolRule is what a tool's or a category's own entry states, as a form shows it.
type ToolRule struct {
	Action    string // allow, deny, require_approval, hide or inherit
	Reason    string
	RateLimit *RateLimit // the first, where the entry has several; nil removes them all

	// keepsFurther makes a nil RateLimit remove only the first.
	keepsFurther bool
}

// Onto returns the current rule with only the parts changed in which this one differs from the rule that
// its author saw. It reports a clash if someone else has meanwhile changed one of those parts in another way.
func (r ToolRule) Onto(current, seen ToolRule) (merged ToolRule, clash bool) {
	merged = current
	merged.keepsFurther = true
	if r.Action != seen.Action {
		merged.Action = r.Action
		clash = current.Action != seen.Action && current.Action != r.Action
	}
	// A browser's field drops line breaks.
	if typed := squeeze(r.Reason); typed != squeeze(seen.Reason) {
		merged.Reason = r.Reason
		clash = clash || squeeze(current.Reason) != squeeze(seen.Reason) && squeeze(current.Reason) != typed
	}
	if !r.RateLimit.equal(seen.RateLimit) {
		merged.RateLimit = r.RateLimit
		clash = clash || !current.RateLimit.equal(seen.RateLimit) && !current.RateLimit.equal(r.RateLimit)
	}
	return merged, clash
}

// String describes the rule, as in `deny, with the reason "Not today"`.
func (r ToolRule) String() string {
	text := r.Action
	if limit := r.RateLimit; limit != nil {
		text += ", at most " + limit.limit().String()
	}
	if r.Reason != "" {
		text += ", with the reason " + document.Excerpt(r.Reason)
	}
	return text
}

func squeeze(text string) string { return oneLine(strings.ReplaceAll(text, "\n", "")) }

func (l *RateLimit) equal(other *RateLimit) bool {
	return l == other || l != nil && other != nil && *l == *other
}

// edit applies a change to stored text. The result compiles and has `tools`, so
// Load never takes it for the hide-only form. Its tests are left for Load.
func edit(text string, change func(*document.Editor) error) (string, error) {
	doc, _, err := parseAndCompile(text)
	if err != nil {
		return "", err
	}
	e := document.Edit(doc)
	if err := change(e); err != nil {
		return "", err
	}
	if e.Get("tools") == nil {
		e.Set(document.NewMap(), "tools")
	}
	if text, err = e.Result(); err != nil {
		return "", err
	}
	if _, err := Compile(text); err != nil {
		return "", err
	}
	return text, nil
}

// editTool is edit with the path of a tool's own entry, and the policy as it was.
func editTool(text, tool string, change func(e *document.Editor, path []string, before *Policy) error) (string, error) {
	before, err := Compile(text)
	if err != nil {
		return "", err
	}
	return edit(text, func(e *document.Editor) error {
		path, err := toolPath(e, tool)
		if err != nil {
			return err
		}
		return change(e, path, before)
	})
}

// SetToolRule is SetOwnRule for a tool whose category is not known.
func SetToolRule(text, tool string, rule ToolRule) (string, error) {
	return SetOwnRule(text, Tool{Name: tool}, rule)
}

// SetOwnRule writes a tool's own entry, and keeps its `when` and `budget`. Hiding keeps the entry's action, and its
// reason and limit unless others are given. Any other action takes the name out of `hide`, though a pattern may still hide it.
func SetOwnRule(text string, tool Tool, rule ToolRule) (string, error) {
	return editTool(text, tool.Name, func(e *document.Editor, path []string, before *Policy) error {
		if rule.Action != ActionHide {
			unhide(e, func(n *document.Node) bool { return namesTool(n, tool.Name) }, len(text))
			return setToolEntry(e, path, rule, before.planFor(tool))
		}
		if !before.HidesByName(tool.Name) {
			e.Append(document.NewString(Literal(tool.Name)), "hide")
		}
		own := before.RuleBehindHide(tool)
		if kept := rule.behindHide(own); kept.Reason != own.Reason || !kept.RateLimit.equal(own.RateLimit) {
			return setToolEntry(e, path, kept, before.planFor(tool))
		}
		return nil
	})
}

func (r ToolRule) behindHide(own ToolRule) ToolRule {
	r.Action = own.Action
	if !r.keepsFurther {
		r.Reason = cmp.Or(r.Reason, own.Reason)
		r.RateLimit = cmp.Or(r.RateLimit, own.RateLimit)
	}
	return r
}

func setToolEntry(e *document.Editor, path []string, rule ToolRule, before *plan) error {
	if err := setEntry(e, path, rule); err != nil {
		return err
	}
	// An action of its own would otherwise let anyone approve what only some could.
	approvers := before.nearestApprovers()
	if rule.Action == RequireApproval.String() && len(approvers) > 0 && e.Get(below(path, "approvers")...) == nil {
		e.Set(document.NewStrings(approvers...), below(path, "approvers")...)
	}
	return nil
}

// nearestApprovers returns who approves the tool's calls. For a tool that needs no approval at present, such as one
// that was denied by name, it returns the approvers of the first rule behind that which asks for approval.
func (pl *plan) nearestApprovers() []string {
	if pl.verdict == RequireApproval {
		return pl.approvers
	}
	for _, behind := range pl.entries {
		if behind.states && behind.verdict == RequireApproval {
			return behind.approvers
		}
	}
	return nil
}

// SetCategoryRule writes a category's entry, and keeps its `when` and `budget`.
func SetCategoryRule(text string, category risk.Category, rule ToolRule) (string, error) {
	if !category.Valid() {
		return "", fmt.Errorf("%q is not a category; use one of %s", category, strings.Join(categoryNames(), ", "))
	}
	if rule.Action == ActionHide {
		return "", errors.New("a category cannot be hidden; deny it, or hide its tools by name")
	}
	return edit(text, func(e *document.Editor) error { return setEntry(e, []string{"categories", string(category)}, rule) })
}

// SetDefault writes the verdict for what no entry decides.
func SetDefault(text string, verdict Verdict) (string, error) {
	return setWord(text, "default", verdict.String())
}

// SetMode switches between observing and enforcing.
func SetMode(text string, observe bool) (string, error) {
	if observe {
		return setWord(text, "mode", "observe")
	}
	return setWord(text, "mode", "enforce")
}

func setWord(text, key, word string) (string, error) {
	return edit(text, func(e *document.Editor) error {
		e.Set(document.NewString(word), key)
		return nil
	})
}

func namesTool(n *document.Node, tool string) bool {
	name, exact := parsePattern(n.Text).name()
	return exact && name == tool
}

// toolPath finds a tool's entry under the author's spelling of its name.
func toolPath(e *document.Editor, tool string) ([]string, error) {
	if tool == "" || !utf8.ValidString(tool) {
		return nil, errors.New("a tool's name must be UTF-8 text, and not empty")
	}
	if tools := e.Get("tools"); tools != nil {
		for _, field := range tools.Fields {
			if namesTool(field.Key, tool) {
				return []string{"tools", field.Key.Text}, nil
			}
		}
	}
	return []string{"tools", Literal(tool)}, nil
}

func below(path []string, keys ...string) []string { return slices.Concat(path, keys) }

func setEntry(e *document.Editor, path []string, rule ToolRule) error {
	var verdict Verdict
	if rule.Action == ActionInherit {
		e.Delete(below(path, "action")...)
	} else if err := verdict.UnmarshalText([]byte(rule.Action)); err != nil {
		return fmt.Errorf("an action is allow, deny, require_approval, hide or inherit, not %q", rule.Action)
	} else {
		e.Set(document.NewString(rule.Action), below(path, "action")...)
	}
	if verdict != RequireApproval {
		e.Delete(below(path, "approvers")...)
	}
	old := e.Get(below(path, "reason")...)
	if reason := strings.TrimSpace(rule.Reason); reason == "" {
		e.Delete(below(path, "reason")...)
	} else if old == nil || strings.TrimSpace(old.Text) != reason {
		e.Set(document.NewString(reason), below(path, "reason")...)
	}
	if rule.RateLimit == nil && rule.keepsFurther {
		e.DeleteElement(0, below(path, "rate_limit")...)
	} else {
		setRateLimit(e, below(path, "rate_limit"), rule.RateLimit)
	}
	// An entry without an action would lift `default: deny`, and its reason would go untold.
	if entry := e.Get(path...); entry != nil && len(entry.Fields) == 0 {
		e.Delete(path...)
	} else if entry != nil && rule.Action == ActionInherit {
		e.Set(document.NewString(ActionInherit), below(path, "action")...)
	}
	return nil
}

func setRateLimit(e *document.Editor, path []string, limit *RateLimit) {
	if limit == nil {
		e.Delete(path...)
		return
	}
	if n := e.Get(path...); n != nil && len(n.Items) > 0 {
		path = below(path, "0")
	}
	wanted := limit.node()
	n := e.Get(path...)
	var old Limit
	if n != nil {
		newCompiler(nil).rate(&old, n)
	}
	// Only what differs is written, which keeps the author's spelling, counter and reason.
	differs := map[string]bool{
		"max":    old.Max.IntPart() != limit.Max,
		"window": old.Window != limit.Window,
		"per":    string(old.Per) != wanted.Get("per").Text,
	}
	for _, field := range wanted.Fields {
		if !differs[field.Key.Text] {
			continue
		}
		if n == nil || n.Kind != document.Map {
			e.Set(wanted, path...)
			return
		}
		e.Set(field.Value, below(path, field.Key.Text)...)
	}
}

func (l RateLimit) limit() Limit {
	return Limit{Max: decimal.NewFromInt(l.Max), Window: l.Window, Per: l.Per}
}

func (l RateLimit) node() *document.Node {
	if l.Per == "" {
		l.Per = PerAgent
	}
	return document.NewInlineMap().With("max", document.NewNumber(strconv.FormatInt(l.Max, 10))).
		WithText("window", FormatWindow(l.Window)).WithText("per", string(l.Per))
}

// ToolRule returns what a tool's own entry states.
func (p *Policy) ToolRule(tool string) ToolRule {
	if p == nil {
		return ToolRule{Action: ActionInherit}
	}
	e := p.exact[tool]
	rule := e.form()
	if p.hidden[tool] != nil {
		rule.Action = ActionHide
	} else if e != nil && !e.states && !e.inherits && e.reason == "" && len(e.when)+len(e.limits) == 0 && p.fallback.verdict == Deny &&
		len(p.categories)+len(p.globs) == 0 {
		rule.Action = Allow.String() // a bare name in an allowlist; saving "inherit" would remove it
	}
	return rule
}

// OwnRule is ToolRule for a tool whose category is known, so it shows every tool that is allowed by being named as allowed.
func (p *Policy) OwnRule(tool Tool) ToolRule {
	rule := p.RuleBehindHide(tool)
	if p.HidesByName(tool.Name) {
		rule.Action = ActionHide
	}
	return rule
}

// RuleBehindHide is OwnRule with the action that the tool has when it is not hidden.
func (p *Policy) RuleBehindHide(tool Tool) ToolRule {
	if p == nil {
		return ToolRule{Action: ActionInherit}
	}
	rule := p.exact[tool.Name].form()
	if p.allowsByName(tool) {
		rule.Action = Allow.String()
	}
	return rule
}

// CategoryRule returns what a category's entry states.
func (p *Policy) CategoryRule(category risk.Category) ToolRule {
	if p == nil {
		return ToolRule{Action: ActionInherit}
	}
	return p.categories[category].form()
}

func (e *entry) form() ToolRule {
	rule := ToolRule{Action: ActionInherit}
	if e == nil {
		return rule
	}
	rule.Reason = e.reason
	if e.states {
		rule.Action = e.verdict.String()
	}
	if len(e.limits) > 0 && e.limits[0].Sum == "" {
		rule.RateLimit = &RateLimit{e.limits[0].Max.IntPart(), e.limits[0].Window, e.limits[0].Per}
	}
	return rule
}
