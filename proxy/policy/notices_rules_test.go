package policy

import (
	"strings"
	"testing"

	"toolgate/proxy/risk"
)

var payTool = Tool{Name: "pay", Category: risk.Write, InputSchema: []byte(`{"type":"object","additionalProperties":false,"properties":{
	"n":{"type":"integer","minimum":1,"maximum":100},
	"rate":{"anyOf":[{"type":"number","exclusiveMaximum":1},{"type":"null"}]},
	"unit":{"$ref":"#/$defs/unit"},
	"code":{"type":"string","maxLength":3,"pattern":"^[A-Z]+$"},
	"free":{"anyOf":[{"enum":["a"]},{"type":"string"}]},
	"tags":{"type":"array","maxItems":2,"items":{"enum":["x",7]}}},
	"$defs":{"unit":{"type":"string","enum":["eur","usd"]}}}`)}

func TestRulesThatCannotWorkGetANotice(t *testing.T) {
	when := func(test string) string { return "when: [{if: '" + test + "', action: deny}]" }
	budget := func(sum string) string { return "budget: {sum: " + sum + ", max: 5, window: day}" }
	const (
		asks = "{if: args.n > 50, action: require_approval}"
		idle = "can never change a verdict"
	)
	for entry, want := range map[string]string{
		"action: deny, " + when("args.n > 5"):                   idle,
		"action: require_approval, when: [" + asks + "]":        "needs approval anyway",
		"when: [" + asks + ", {if: args.n >= 9, action: deny}]": "already stops the same calls",
		"when: [" + asks + ", " + asks + "]":                    "already stops the same calls",
		"when: [" + asks + ", {if: args.n > 90, action: deny}]": "",
		"action: require_approval, " + when("args.n > 5"):       "",
		when("1 > 2"):                                    "never true",
		when("args.n > 9 && args.n < 3"):                 "never true",
		when(`args.unit == "eur" && args.unit == "usd"`): "never true",
		when("args.n > 9 || args.n < 3"):                 "",
		when("given(args.n) && 100 < args.n"):            "never > 100",
		when(`args.n == "5"`):                            "must be a whole number",
		when(`args.unit in ["eur", "gbp"]`):              `never "gbp"`,
		when(`args.code > 5`):                            "must be text",
		when(`args.absent == 1`):                         "not in the input schema",
		budget("args.n"):                                 "",
		budget("args.code"):                              "must be text",
		budget("args.cost"):                              "not in the input schema",
		budget("args.order.total"):                       "not in the input schema",
		budget("args.n.total"):                           "not in the input schema",
	} {
		text := "default: allow\ntools: {pay: {" + entry + "}}"
		for _, opts := range []Options{{Tools: []Tool{payTool}}, {Baseline: true, BaselineTools: []Tool{payTool}}} {
			notices := mustLoad(t, text, opts).Notices
			if want == "" && len(notices) > 0 || want != "" && (len(notices) != 1 || !hasRemark(notices, 2, want)) {
				t.Errorf("%s: got %v, want %q", entry, notices, want)
			}
		}
	}
}

func TestTheBuilderRefusesWhatTheSchemaRulesOut(t *testing.T) {
	for comparison, want := range map[string]string{
		"n gt 99": "", "n gte 100": "", "n lt 500": "", "n gt 100": "never > 100", "n lt 1": "never < 1", "n eq 0": "at least 1",
		"n not_in 5,101": "at most 100", "rate gt 0.999": "", "rate gte 1": "less than 1",
		"unit eq eur": "", "unit neq EUR": `one of "eur", "usd"`, "unit starts_with e": "", "unit contains x": "never holds",
		"unit matches ^u": "", "unit matches ^g": "never holds", "free eq anything": "",
		"code eq abc": "match the pattern", "code contains ABCD": "at most 3 characters", "code matches ^[A-C]+$": "",
		"tags includes x": "", "tags includes 7": "", "tags includes y": "each item",
		"tags more_items 1": "", "tags more_items 2": "at most 2",
	} {
		words := strings.Fields(comparison)
		_, err := BuildToolCondition(payTool, "args."+words[0], words[1], words[2])
		if want == "" && err != nil || want != "" && (err == nil || !strings.Contains(err.Error(), want)) {
			t.Errorf("%s: got %v, want %q", comparison, err, want)
		}
	}
}
