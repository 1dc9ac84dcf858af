package policy

import (
	"cmp"
	"slices"

	"toolgate/proxy/internal/callrisk"
	"toolgate/proxy/internal/sqlrisk"
	"toolgate/proxy/policy/condition"
	"toolgate/proxy/policy/document"
	"toolgate/proxy/risk"
)

// The values of `classify_by`.
const (
	ByDefinition = "definition"
	ByArguments  = "arguments"
)

// hint is one item of `arguments`: what an admin says of the tools that match.
type hint struct {
	place
	pattern pattern
	// off keeps the tool's own category for every call.
	off   bool
	named callrisk.Named
}

// ClassifiesByArguments reports whether each call gets its own category.
func (p *Policy) ClassifiesByArguments() bool { return p != nil && p.byArguments }

// StatesClassifyBy reports whether the author has chosen either way.
func (p *Policy) StatesClassifyBy() bool { return p != nil && p.classifyLine > 0 }

// SetClassifyBy switches between a category for each call and one for each tool.
func SetClassifyBy(text string, byArguments bool) (string, error) {
	if byArguments {
		return setWord(text, "classify_by", ByArguments)
	}
	return setWord(text, "classify_by", ByDefinition)
}

func (c *compiler) hints(p *Policy, n *document.Node) {
	for _, field := range c.Fields(n, "arguments") {
		h := &hint{place: c.place(pointer("/arguments", field.Key.Text), field.Key)}
		h.pattern = parsePattern(c.name(field.Key, "a tool's name"))
		c.hint(h, field.Value, document.Excerpt(field.Key.Text))
		p.hints = append(p.hints, h)
	}
	// A tool's own name comes before patterns, and longer patterns before shorter ones.
	rank := func(h *hint) int {
		if _, exact := h.pattern.name(); exact {
			return maxToolName
		}
		return len(h.pattern)
	}
	slices.SortStableFunc(p.hints, func(a, b *hint) int { return cmp.Compare(rank(b), rank(a)) })
}

func (c *compiler) hint(h *hint, n *document.Node, what string) {
	if n.IsScalar() {
		c.Problem(n, "%s takes a map, such as {sql: args.query, dialect: postgresql}, not %s", what, n.Describe())
		return
	}
	if !c.Keys(n, what, risk.LanguageSQL, risk.LanguageShell, "dialect", "classify_by") {
		return
	}
	h.off = c.Word(n.Get("classify_by"), "classify_by here", ByDefinition) == ByDefinition
	var dialects []string
	for _, dialect := range sqlrisk.Dialects() {
		dialects = append(dialects, string(dialect))
	}
	h.named.Dialect = c.Word(n.Get("dialect"), "dialect", dialects...)
	for _, language := range []string{risk.LanguageSQL, risk.LanguageShell} {
		stated := n.Get(language)
		if stated == nil {
			continue
		}
		path, err := condition.ParsePath(stated.Text)
		if err != nil {
			c.Problem(stated, "%s cannot be %s: %v", language, stated.Describe(), err)
		}
		h.named.Language = language
		h.named.Path = path
	}
	switch {
	case len(n.Fields) == 0:
		c.Problem(n, "%s is empty; give it sql, shell, dialect or `classify_by: definition`", what)
	case n.Get("classify_by") != nil && len(n.Fields) > 1:
		c.Problem(n.Get("classify_by"), "with `classify_by: definition` no argument is read, so remove the other keys")
	case n.Get(risk.LanguageShell) != nil && len(n.Fields) > 1:
		c.Problem(n.Get(risk.LanguageShell), "shell stands alone: sql and dialect are for a tool that runs SQL")
	}
}

func (p *Policy) hintFor(name string) *hint {
	if len(p.hints) == 0 {
		return nil
	}
	runes := []rune(name)
	for _, h := range p.hints {
		if h.pattern.matches(runes) {
			return h
		}
	}
	return nil
}

// classifier reports false where the tool's own category holds for every call.
func (p *Policy) classifier(tool Tool) (callrisk.Tool, bool) {
	if !p.ClassifiesByArguments() {
		return callrisk.Tool{}, false
	}
	made := callrisk.Tool{Name: tool.Name, Category: tool.Category, Signals: tool.Signals, Roles: tool.Arguments, Overridden: tool.Overridden}
	h := p.planFor(tool).hint
	if h != nil {
		made.Named = &h.named
	}
	return made, h == nil || !h.off
}

// view is a call's tool as one document classifies it.
type view struct {
	tool     Tool
	evidence string
	// unknown says that the category depends on arguments that are not known.
	unknown bool
}

func (j *evaluator) viewFor(p *Policy) view {
	call := j.call
	classifier, classifies := p.classifier(call.Tool)
	if call.Kind != KindTool || !classifies {
		return view{tool: call.Tool}
	}
	if j.classified != nil && classifier.Named == nil {
		return *j.classified
	}
	result := callrisk.Result{Unknown: true}
	if !call.ArgsUnknown || !classifier.Varies() {
		result = callrisk.Classify(classifier, call.Args, call.MaskedValue)
	}
	if result.Unknown {
		return view{tool: call.Tool, unknown: true}
	}
	made := view{tool: call.Tool.withCategory(result.Category), evidence: result.Evidence}
	made.tool.Signals = result.Signals
	if classifier.Named == nil {
		j.classified = &made
	}
	return made
}

func (t Tool) withCategory(category risk.Category) Tool {
	if category != t.Category {
		t.Category = category
		t.Risk = category.Level()
	}
	return t
}

// variants returns the tool under each category that its calls usually get.
func (p *Policy) variants(tool Tool) []Tool {
	classifier, classifies := p.classifier(tool)
	if !classifies {
		return []Tool{tool}
	}
	var variants []Tool
	for _, category := range classifier.Usual() {
		variant := tool.withCategory(category)
		if category == risk.Read {
			variant.Signals = slices.DeleteFunc(slices.Clone(tool.Signals), func(name string) bool { return name == risk.SignalMerges })
		}
		variants = append(variants, variant)
	}
	return variants
}

// dependsOnCategory reports whether the category of a call to the tool makes any difference.
func (p *Policy) dependsOnCategory(tool Tool) bool {
	own := p.planFor(tool)
	return slices.ContainsFunc(p.variants(tool), func(variant Tool) bool {
		other := p.planFor(variant)
		return other.verdict != own.verdict || !slices.Equal(other.guarding(), own.guarding())
	})
}

// guarding returns the entries that have conditions or limits.
func (pl *plan) guarding() []*entry {
	return slices.DeleteFunc(slices.Clone(pl.entries), func(e *entry) bool { return len(e.when)+len(e.limits) == 0 })
}

// CallStanding is the verdict for those of a tool's calls that get one category.
type CallStanding struct {
	Category risk.Category `json:"category"`
	Verdict  Verdict       `json:"verdict"`
}

// byCall returns nil for a tool whose calls all get the same verdict, before conditions and flags such as force.
func (r Rules) byCall(tool Tool) []CallStanding {
	var found []CallStanding
	differs := false
	for _, category := range r.usualCategories(tool) {
		verdict := r.verdictFor(tool, category, false)
		found = append(found, CallStanding{category, verdict})
		differs = differs || verdict != found[0].Verdict
	}
	if !differs {
		return nil
	}
	return found
}

func (r Rules) usualCategories(tool Tool) []risk.Category {
	variants := slices.Concat(r.Policy.variants(tool), r.Baseline.variants(tool))
	return slices.DeleteFunc(risk.Categories(), func(category risk.Category) bool {
		return category != tool.Category && !slices.ContainsFunc(variants, func(variant Tool) bool { return variant.Category == category })
	})
}

// variant returns the tool as this policy sees a call of the category.
func (p *Policy) variant(tool Tool, category risk.Category) Tool {
	for _, variant := range p.variants(tool) {
		if variant.Category == category {
			return variant
		}
	}
	return tool
}

// usualEntries returns the entries that bear on any of a tool's usual calls.
func (p *Policy) usualEntries(tool Tool) []*entry {
	entries := slices.Clone(p.planFor(tool).entries)
	for _, variant := range p.variants(tool) {
		for _, e := range p.planFor(variant).entries {
			if !slices.Contains(entries, e) {
				entries = append(entries, e)
			}
		}
	}
	return entries
}

// UsualLimits is a Standing's Limits, with those of every category that the tool's calls usually get.
func (r Rules) UsualLimits(tool Tool) (limits []Limit) {
	for i, p := range [...]*Policy{r.Policy, r.Baseline} {
		if p == nil {
			continue
		}
		var s Standing
		s.addGuards(&plan{entries: p.usualEntries(tool)}, i == 1)
		limits = append(limits, s.Limits...)
	}
	return limits
}

// Mildest returns the tool under the least severe category that its calls can get.
func (r Rules) Mildest(tool Tool) Tool { return r.Policy.variants(tool)[0] }
