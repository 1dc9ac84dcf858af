package policylayer

import (
	"cmp"
	"strconv"
	"strings"

	"toolgate/proxy/policy/document"
)

func (c *converter) interceptRule(rule, entry *document.Node, everyTool bool) {
	if !c.Keys(rule, "an Intercept rule", "name", "action", "conditions", "on_deny", "rate_limit", "state") {
		return
	}
	reason := cmp.Or(c.Text(rule.Get("on_deny"), "on_deny"), c.Text(rule.Get("name"), "name"))
	var onArguments, onState []*document.Node
	for _, n := range rule.Get("conditions").Elements() {
		if path := n.Get("path"); path != nil && strings.HasPrefix(path.Text, "state.") {
			onState = append(onState, n)
		} else {
			onArguments = append(onArguments, n)
		}
	}
	state := rule.Get("state")
	rate := rule.Get("rate_limit")
	switch action := c.Word(rule.Get("action"), "an Intercept rule's action", "evaluate", "deny", "require_approval"); {
	case action == "deny":
		if len(onArguments) > 0 {
			c.Notice(rule, "Intercept's deny ignores conditions, so this rule denies every call")
		}
		always(entry, rule, action, reason, everyTool)
	case action == "require_approval" && (len(onState) > 0 || rate != nil):
		c.Problem(rule, "approval that depends on a counter cannot be converted; give the limit a rule of its own")
		return
	case action == "require_approval" && len(onArguments) == 0:
		always(entry, rule, action, reason, everyTool)
	case action == "require_approval":
		if test, ok := c.allHold(onArguments); ok {
			c.noticeOnce(rule, "require_approval with conditions is read as: require approval when all of them are true")
			addWhen(entry, rule, test, action, reason)
		}
	case len(onArguments)+len(onState) == 0 && rate == nil && state == nil:
		c.Problem(rule, "this rule has no conditions, rate_limit or action, so there is nothing to convert")
	default:
		c.denyUnless(entry, rule, onArguments, reason)
	}
	if rate != nil {
		if most, window, ok := strings.Cut(rate.Text, "/"); ok {
			c.interceptLimit(entry, rate, most, document.NewString(window).At(rate), nil, reason)
		} else {
			c.Problem(rate, "write rate_limit as 5/hour, not %s", rate.Describe())
		}
	}
	if state != nil && len(onState) == 0 {
		c.Problem(state, "this state block has no condition on its counter, so there is no limit to convert")
	}
	for _, n := range onState {
		c.stateCondition(n, state, entry, reason)
	}
}

func (c *converter) stateCondition(n, state, entry *document.Node, reason string) {
	const what = "a state block"
	if state == nil {
		c.Problem(
			n,
			"a condition on a counter cannot be converted without its state block in the same rule; "+
				"to share a count between tools, give their limits one `counter` name",
		)
		return
	}
	if !c.isCondition(n) || !c.Keys(state, what, "counter", "window", "increment", "increment_from") ||
		!c.Require(state, what, "counter", "window") {
		return
	}
	path := n.Get("path")
	counter := state.Get("counter")
	if !strings.HasSuffix(path.Text, "."+counter.Text) {
		c.Problem(path, "this condition reads a counter other than %s, which its rule keeps", counter.Describe())
		return
	}
	most, ok := c.count(n.Get("value"), "a counter's bound")
	if c.Word(n.Get("op"), "the op of a condition on a counter", "lt", "lte") == "lt" && ok {
		most = max(most-1, 0)
		c.Notice(n, "`lt %s` allows %d, which is now the limit's max", n.Get("value").Text, most)
	}
	sum := state.Get("increment_from")
	if step := state.Get("increment"); step != nil && sum == nil {
		if each, _ := c.count(step, "increment"); each > 1 {
			most /= each
			c.Notice(step, "each call counted as %d, so the limit is now %d calls", each, most)
		}
	}
	c.interceptLimit(entry, n, strconv.FormatInt(most, 10), state.Get("window"), sum, reason)
}

func (c *converter) count(n *document.Node, what string) (int64, bool) {
	count, err := strconv.ParseInt(strings.TrimSpace(n.Text), 10, 64)
	if err != nil || count < 0 {
		c.Problem(n, "%s must be a whole number, not %s", what, n.Describe())
		return 0, false
	}
	return count, true
}

func (c *converter) interceptLimit(entry, at *document.Node, most string, window, sum *document.Node, reason string) {
	c.noticeOnce(at, "Intercept's counters are shared by all callers, so its limits are written `per: team`")
	c.noticeOnce(at, "Intercept refunds a charge when a call fails; Toolgate does so only if the call was never sent")
	limit := document.NewInlineMap().At(at).With("max", document.NewNumber(strings.TrimSpace(most)).At(at)).With("window", window)
	c.addLimit(entry, limit.WithText("per", "team").WithText("reason", reason), sum)
}
