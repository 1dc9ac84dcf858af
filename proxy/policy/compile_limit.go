package policy

import (
	"errors"
	"regexp"
	"strings"
	"time"

	"github.com/shopspring/decimal"

	"toolgate/proxy/policy/condition"
	"toolgate/proxy/policy/document"
)

var (
	rateShorthand = regexp.MustCompile(`(?i)^(.+?)(?:/|\sper\s)(.+)$`)
	groupedDigits = regexp.MustCompile(`^[1-9]\d{0,2}([.,' \p{Zs}]\d{3})+$`)
	errSeparator  = errors.New("its separator could mark thousands or decimals; write plain digits")
)

func (c *compiler) limits(e *entry, holder *document.Node) {
	for _, key := range []string{"rate_limit", "budget"} {
		n := holder.Get(key)
		if n != nil && n.Kind == document.Null {
			c.Problem(n, "%s is empty; give it a max and a window, or remove it", key)
		}
		c.each(n, e.rule+"/"+key, func(item *document.Node, rule string) {
			limit := Limit{Rule: rule, Line: c.place(rule, item).line, entry: e.rule}
			if key == "budget" {
				c.budget(&limit, item)
			} else {
				c.rate(&limit, item)
			}
			e.limits = append(e.limits, limit)
		})
	}
}

func (c *compiler) rate(l *Limit, n *document.Node) {
	const what = "a rate limit"
	l.Per = PerSession
	if n.IsScalar() {
		parts := rateShorthand.FindStringSubmatch(strings.TrimSpace(n.Text))
		if parts == nil {
			c.Problem(n, "write a rate limit as 10/minute or {max: 10, window: minute}, not %s", n.Describe())
			return
		}
		n = document.NewMap().At(n).WithText("max", parts[1]).WithText("window", parts[2])
	}
	if !c.Keys(n, what, "max", "window", "per", "counter", "reason") || !c.Require(n, what, "max", "window") {
		return
	}
	c.limitFields(l, n)
	if most := n.Get("max"); strings.Contains(most.Text, ".") && groupedDigits.MatchString(strings.TrimSpace(most.Text)) {
		c.Problem(most, "max cannot be %s: %v", most.Describe(), errSeparator)
	} else if !l.Max.IsInteger() || !l.Max.BigInt().IsInt64() {
		c.Problem(most, "a rate limit's max is a whole number of calls, not %s", most.Describe())
	} else {
		l.Max = decimal.NewFromInt(l.Max.IntPart())
	}
}

func (c *compiler) budget(l *Limit, n *document.Node) {
	const what = "a budget"
	l.Per = PerTeam
	if !c.Keys(n, what, "sum", "max", "window", "per", "if_missing", "counter", "reason") || !c.Require(n, what, "sum", "max", "window") {
		return
	}
	c.limitFields(l, n)
	path, err := condition.ParsePath(n.Get("sum").Text)
	if err != nil {
		c.Problem(n.Get("sum"), "sum cannot be %s: %v", n.Get("sum").Describe(), err)
	}
	l.Sum = path.String()
	l.amounts = &amountSource{path: path}
	if stated := n.Get("if_missing"); stated != nil {
		l.amounts.ifMissing = new(c.amount(stated, "if_missing"))
	}
}

func (c *compiler) limitFields(l *Limit, n *document.Node) {
	l.Max = c.amount(n.Get("max"), "max")
	l.Window = c.window(n.Get("window"))
	if per := c.Word(n.Get("per"), "per", "session", "agent", "member", "team"); per != "" {
		l.Per = Scope(per)
	}
	l.Counter = strings.TrimSpace(c.name(n.Get("counter"), "counter"))
	l.Reason = strings.TrimSpace(c.Text(n.Get("reason"), "reason"))
}

func (c *compiler) amount(n *document.Node, what string) decimal.Decimal {
	text := strings.TrimSpace(n.Text)
	amount, err := condition.ParseDecimal(strings.ReplaceAll(text, "_", ""))
	switch {
	case err != nil && (groupedDigits.MatchString(text) || strings.Contains(text, ",")):
		c.Problem(n, "%s cannot be %s: %v, with a point before any decimals", what, n.Describe(), errSeparator)
	case err != nil:
		c.Problem(n, "%s must be a number, not %s", what, n.Describe())
	case amount.IsNegative():
		c.Problem(n, "%s cannot be negative", what)
	}
	return amount
}

func (c *compiler) window(n *document.Node) time.Duration {
	window, err := ParseWindow(n.Text)
	if err != nil {
		c.Problem(n, "window cannot be %s: %v", n.Describe(), err)
	}
	return window
}
