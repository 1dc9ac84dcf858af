package policy

import "testing"

func TestHideExceptHidesEveryOtherTool(t *testing.T) {
	for _, test := range []struct {
		only   []string
		tool   string
		hidden bool
	}{
		{nil, "anything", false},
		{[]string{}, "anything", true},
		{[]string{"get_*"}, "get_note", false},
		{[]string{"get_*"}, "put_note", true},
		{[]string{"get_*"}, "get_secret", true},
	} {
		text, err := Restrict(Recommended(), test.only, []string{"get_secret"}, nil)
		if err != nil {
			t.Fatal(err)
		}
		compiled, err := Compile(text)
		if err != nil {
			t.Fatal(err)
		}
		if hidden := compiled.planFor(Tool{Name: test.tool}).hiddenBy != nil; hidden != test.hidden {
			t.Errorf("with hide_except %q, %s is hidden: %t", test.only, test.tool, hidden)
		}
	}
}
