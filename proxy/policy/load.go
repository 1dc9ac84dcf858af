package policy

import (
	"cmp"
	"fmt"
	"slices"
	"time"

	"toolgate/proxy/policy/document"
	"toolgate/proxy/policy/policylayer"
)

// MaxSize is the default bound on a document, in bytes of UTF-8.
const MaxSize = 1 << 20

// Options is what Load may know beyond the document.
type Options struct {
	Current   string    // the policy in force, for the hide-only form; "" is the recommended one
	Tools     []Tool    // the server's tools; nil when offline
	Approvers []string  // the groups in which someone may approve; nil when offline
	Baseline  bool      // the document is the team's baseline
	Now       time.Time // for tests that state no time
	MaxSize   int       // 0 is MaxSize
	// BaselineTools are every server's, against which a baseline's conditions and budgets are checked.
	BaselineTools []Tool
}

// Loaded is a document that may be published.
type Loaded struct {
	Text    string // to be stored: the author's own in UTF-8 with LF, unless it was converted
	Policy  *Policy
	Notices []Problem // placed in the source, not in a converted Text
}

// Load converts a document if it is in one of PolicyLayer's forms, checks it,
// and runs its tests. Its error is Problems.
func Load(source []byte, opts Options) (*Loaded, error) {
	limit := cmp.Or(opts.MaxSize, MaxSize)
	tooLarge := Problems{{1, 1, fmt.Sprintf("the policy is larger than the limit of %d bytes", limit)}}
	if len(source) > 2*limit+2 { // UTF-16 takes twice the room
		return nil, tooLarge
	}
	text, err := document.Decode(source)
	if err != nil {
		return nil, asProblems(err)
	}
	if len(text) > limit {
		return nil, tooLarge
	}
	loaded, err := load(text, opts)
	if err == nil && len(loaded.Text) > limit {
		tooLarge[0].Message += " once converted"
		return nil, tooLarge
	}
	return loaded, err
}

func load(text string, opts Options) (*Loaded, error) {
	doc, err := document.Parse(text)
	if err != nil {
		return nil, asProblems(err)
	}
	c := newCompiler(doc)
	c.staffed = opts.Approvers
	root, converted := policylayer.Convert(doc.Root, &c.Report, Literal)
	p := c.policy(root)
	hideOnly := isHideOnly(root, p)
	if len(c.Problems) == 0 {
		c.checkPairs(p, root)
	}
	if len(c.Problems) == 0 && !hideOnly {
		c.runTests(p, opts)
	}
	if len(c.Problems) > 0 {
		return nil, c.locate(c.Problems)
	}
	c.noticeNames(p, opts.Tools)
	if hideOnly {
		return c.loadHideOnly(root, opts)
	}
	c.noticeRules(p, root, opts)
	if converted {
		text = root.YAML()
		if p, err = Compile(text); err != nil { // again, so that decisions name the stored lines
			return nil, Problems{{1, 1, "the policy cannot be converted: " + err.Error()}}
		}
	}
	return &Loaded{text, p, c.locate(c.Notices)}, nil
}

// checkPairs refuses a document that would take too long to test and review, since each of its names meets each shared rule.
func (c *compiler) checkPairs(p *Policy, root *document.Node) {
	const maxPairs = 5_000_000
	names := len(p.exact) + len(p.hidden) + len(c.tests)
	shared := len(p.globs) + len(p.hiddenGlobs) + len(p.shown) + len(p.hints)
	for _, e := range p.entries() {
		if name, exact := e.pattern.name(); !exact || p.exact[name] != e {
			shared += len(e.when) + len(e.limits)
		}
	}
	if names*shared > maxPairs {
		c.Problem(root, "the policy's %d named tools and tests, times its %d patterns and shared rules, are over the limit of %d",
			names, shared, maxPairs)
	}
}

func isHideOnly(root *document.Node, p *Policy) bool {
	return p.fallback.verdict == Deny && len(root.Get("hide").Elements()) > 0 && p.unlisted == nil &&
		!slices.ContainsFunc(ruleKeys(), func(key string) bool { return root.Get(key) != nil })
}

// loadHideOnly adds a document's hidden names to the policy in force.
func (c *compiler) loadHideOnly(root *document.Node, opts Options) (*Loaded, error) {
	current := opts.Current
	whose := "the current policy"
	switch {
	case current != "":
	case opts.Baseline:
		current = "version: \"1\"\ndefault: allow\ntools: {}\n"
		whose = "an empty baseline"
	default:
		current = Recommended()
		whose = "the recommended policy"
	}
	hide := root.Get("hide")
	text, err := edit(current, func(e *document.Editor) error {
		addHidden(e, hide.Elements())
		for _, key := range []string{"mode", "unreviewed"} {
			if value := root.Get(key); value != nil {
				e.Set(value, key)
			}
		}
		for _, t := range root.Get("tests").Elements() {
			if !slices.ContainsFunc(e.Get("tests").Elements(), t.Equal) {
				e.Append(t, "tests")
			}
		}
		return nil
	})
	var merged *Loaded
	if err == nil {
		merged, err = load(text, opts)
	}
	if err != nil {
		c.Problem(hide, "these names cannot be added to %s, which would then fail at %v", whose, err)
		return nil, c.locate(c.Problems)
	}
	c.Notice(
		hide,
		"this document only hides tools, so its names were added to %s and every other tool keeps its verdict; "+
			"add `tools: {}` to deny all other tools instead",
		whose,
	)
	merged.Notices = c.locate(c.Notices)
	return merged, nil
}

// addHidden appends a few names in place, and many in one go, since each
// change parses the text again.
func addHidden(e *document.Editor, names []*document.Node) {
	const few = 16
	var all []string
	listed := map[string]bool{}
	for _, name := range e.Get("hide").Elements() {
		all = append(all, name.Text)
		listed[name.Text] = true
	}
	before := len(all)
	for _, name := range names {
		if !listed[name.Text] {
			all = append(all, name.Text)
			listed[name.Text] = true
		}
	}
	if len(all)-before > few {
		e.Set(document.NewStrings(all...), "hide")
		return
	}
	for _, name := range all[before:] {
		e.Append(document.NewString(name), "hide")
	}
}
