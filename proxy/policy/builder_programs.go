package policy

import (
	"slices"

	"toolgate/proxy/policy/condition"
	"toolgate/proxy/risk"
)

// programOperators are the builder's comparisons for an argument that holds SQL or a command line.
func programOperators() []Operator {
	forSQL := func(name, label, test string, list bool) Operator {
		return Operator{
			Name: name, Label: "is SQL that " + label, Language: risk.LanguageSQL,
			types: "string", template: "sql(PATH).exists(s, " + test + ")", list: list,
		}
	}
	forShell := func(name, label, test string, list bool) Operator {
		return Operator{
			Name: name, Label: "is a command line that " + label, Language: risk.LanguageShell,
			types: "string", template: "shell(PATH).exists(c, " + test + ")", list: list,
		}
	}
	return []Operator{
		forSQL("sql_not_read", "does more than read", `s.category != "read"`, false),
		forSQL("sql_no_where", "updates or deletes without WHERE", "s.no_where", false),
		forSQL("sql_other_tables", "uses tables other than",
			`s.opaque || s.schemas.exists(n, !(n in ["public", "main"])) || s.tables.exists(t, !(t in VALUE))`, true),
		forSQL("sql_tables", "may use one of the tables", "s.opaque || s.tables.exists(t, t in VALUE)", true),
		forShell("shell_not_read", "does more than read", `c.category != "read"`, false),
		forShell("shell_other_programs", "runs programs other than", "!(c.program in VALUE)", true),
		forShell("shell_pushes_to", "may push to one of the branches", "VALUE.exists(branch, c.mayPushTo(branch))", true),
	}
}

// LanguageOf returns the language that an argument is known to hold, or "".
func (t Tool) LanguageOf(argument Argument) string {
	if t.Arguments == nil {
		return ""
	}
	at := slices.IndexFunc(t.Arguments.Programs, func(p risk.Program) bool { return condition.Path{p.Argument}.String() == argument.Path })
	if at < 0 {
		return ""
	}
	return t.Arguments.Programs[at].Language
}
