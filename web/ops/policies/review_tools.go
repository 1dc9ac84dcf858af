package policies

import (
	"fmt"
	"slices"
	"strings"

	"toolgate/models"
	"toolgate/proxy/policy"
)

// maxListedRestrictions bounds what is shown and stored for each tool. The diff has the rest.
const maxListedRestrictions = 20

// toolComparer compares two versions tool by tool. Most tools share their rules, which it compares once.
type toolComparer struct {
	published, draft policy.Rules
	known            map[[2]string]models.ToolChange
}

func newToolComparer(published, draft policy.Rules) toolComparer {
	return toolComparer{published: published, draft: draft, known: map[[2]string]models.ToolChange{}}
}

func (c toolComparer) compare(tool models.Tool) models.ToolChange {
	judged := tool.ForPolicy()
	key := [2]string{c.published.StandingKey(judged), c.draft.StandingKey(judged)}
	change, known := c.known[key]
	if !known {
		change = compareStandings(c.published.Standing(judged), c.draft.Standing(judged))
		c.known[key] = change
	}
	change.ID = tool.ID
	change.Tool = tool.Name
	change.Category = tool.Category
	return change
}

func compareStandings(before, after policy.Standing) models.ToolChange {
	change := models.ToolChange{
		Before:       before.Word(),
		After:        after.Word(),
		BeforeByCall: len(before.ByCall) > 0,
		AfterByCall:  len(after.ByCall) > 0,
		Looser:       after.LooserThan(before),
	}
	had := restrictions(before)
	has := restrictions(after)
	if before.Loosest() != policy.Deny && after.Loosest() != policy.Deny {
		removed := missingFrom(has, had)
		change.Added = abridged(missingFrom(had, has))
		change.Removed = abridged(append(removed, missingFrom(removed, after.Lost(before))...))
	} else if change.Looser {
		change.Added = abridged(has)
	}
	return change
}

// restrictions describes what narrows a tool's verdict.
func restrictions(standing policy.Standing) (words []string) {
	for _, each := range standing.ByCall {
		if each.Verdict != policy.Allow {
			words = append(words, fmt.Sprintf("%s for %s calls", strings.TrimPrefix(each.Verdict.String(), "require_"), each.Category))
		}
	}
	if len(standing.Approvers) > 0 && standing.Verdict == policy.RequireApproval {
		words = append(words, "approval by "+strings.Join(standing.Approvers, " and "))
	}
	for _, condition := range standing.Conditions {
		words = append(words, condition.String())
	}
	for _, limit := range standing.Limits {
		words = append(words, limit.Describe())
	}
	return words
}

func missingFrom(these, those []string) []string {
	present := make(map[string]bool, len(these))
	for _, word := range these {
		present[word] = true
	}
	return slices.DeleteFunc(slices.Clone(those), func(word string) bool { return present[word] })
}

func abridged(words []string) []string {
	more := len(words) - maxListedRestrictions
	if more <= 0 {
		return words
	}
	return slices.Concat(words[:maxListedRestrictions], []string{fmt.Sprintf("%d more", more)})
}
