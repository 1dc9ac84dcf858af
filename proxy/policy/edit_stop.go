package policy

import (
	"slices"
	"strconv"
	"time"

	"toolgate/proxy/policy/document"
)

// Stop makes sure that no call of a tool passes, and changes nothing where none does. It denies the tool, or hides it
// if asked to or if the policy only observes. Tests of the tool come to expect that, so that they cannot block it.
func Stop(text string, tool Tool, hide bool) (string, error) {
	before, err := Compile(text)
	if err != nil {
		return "", err
	}
	hide = hide || before.observing
	pl := before.planFor(tool)
	// An action of its own outlasts a change of the tool's category.
	deniedByName := pl.verdict == Deny && pl.decider == before.exact[tool.Name]
	if hide && pl.hiddenBy != nil || !hide && deniedByName {
		return text, nil
	}
	return edit(text, func(e *document.Editor) error {
		path, err := toolPath(e, tool.Name)
		if err != nil {
			return err
		}
		if hide {
			addHidden(e, []*document.Node{document.NewString(Literal(tool.Name))})
		} else {
			e.Set(document.NewString(Deny.String()), below(path, "action")...)
			e.Delete(below(path, "approvers")...)
		}
		expectDenial(e, tool.Name)
		return nil
	})
}

func expectDenial(e *document.Editor, tool string) {
	for _, path := range testsOf(e, tool) {
		e.Set(document.NewString(Deny.String()), below(path, "expect")...)
		e.Delete(below(path, "rule")...)
	}
}

// testsOf returns the paths of the tests that call a tool.
func testsOf(e *document.Editor, tool string) (paths [][]string) {
	tests := e.Get("tests")
	for i, test := range tests.Elements() {
		path := []string{"tests"}
		if tests.Kind == document.List {
			path = append(path, strconv.Itoa(i))
		}
		if name := test.Get("tool"); name != nil && name.Text == tool {
			paths = append(paths, path)
		}
	}
	return paths
}

// UndoHiding unhides a tool that Stop hid, and gives its tests what they expected in the earlier text, if that is known.
func UndoHiding(text, earlier, tool string) (string, error) {
	return edit(text, func(e *document.Editor) error {
		unhide(e, namesAnyOf(setOf([]string{tool})), len(text))
		if earlier == "" {
			return nil
		}
		doc, err := document.Parse(earlier)
		if err != nil {
			return err
		}
		original := document.Edit(doc)
		stopped := document.Edit(doc)
		expectDenial(stopped, tool)
		for _, path := range testsOf(e, tool) {
			if !e.Get(path...).Equal(stopped.Get(path...)) {
				continue // someone has edited it since
			}
			for _, key := range []string{"expect", "rule"} {
				if value := original.Get(below(path, key)...); value != nil {
					e.Set(document.NewString(value.Text), below(path, key)...)
				}
			}
		}
		return nil
	})
}

// UnhideTools takes names out of `hide`, and leaves their entries as they are. A pattern may still hide them.
func UnhideTools(text string, tools []string) (string, error) {
	return edit(text, func(e *document.Editor) error {
		unhide(e, namesAnyOf(setOf(tools)), len(text))
		return nil
	})
}

// HidesByName reports whether `hide` lists the tool's own name.
func (p *Policy) HidesByName(tool string) bool { return p != nil && p.hidden[tool] != nil }

// Tighten gives a tool a verdict, and each member a number of calls a minute unless that is 0,
// but only where that is stricter than what the tool has.
func Tighten(text string, tool Tool, verdict Verdict, perMinute int64) (string, error) {
	before, err := Compile(text)
	if err != nil {
		return "", err
	}
	pl := before.planFor(tool)
	rate := RateLimit{Max: perMinute, Window: time.Minute, Per: PerMember}
	needsAction := verdict < pl.verdict
	// An action of its own would hold for every call, and so lift a stricter one that some calls get now.
	wouldLift := slices.ContainsFunc(before.variants(tool), func(variant Tool) bool { return before.planFor(variant).verdict < verdict })
	needsLimit := perMinute > 0 && pl.verdict != Deny && pl.hiddenBy == nil && !pl.limitsTo(rate)
	if !needsAction && !needsLimit {
		return text, nil
	}
	return edit(text, func(e *document.Editor) error {
		path, err := toolPath(e, tool.Name)
		if err != nil {
			return err
		}
		if needsAction && wouldLift {
			markInheriting(e, path, before, tool)
			rule := document.NewMap().WithText("if", `tool.category != "read"`).WithText("action", verdict.String())
			e.Append(rule, below(path, "when")...)
		} else if needsAction {
			e.Set(document.NewString(verdict.String()), below(path, "action")...)
		}
		if needsLimit {
			markInheriting(e, path, before, tool)
			addLimit(e, rate.node(), below(path, "rate_limit"))
		}
		return nil
	})
}

func (pl *plan) limitsTo(rate RateLimit) bool {
	return slices.ContainsFunc(pl.standing().Limits, func(l Limit) bool { return l.isAsTightAs(rate.limit()) })
}
