package clientconfig

import (
	"strings"
	"testing"
)

func TestBareVariablesInAFileOfNoKnownClient(t *testing.T) {
	const remote = `"url":"https://a.example","headers":`
	for _, test := range []struct{ fields, want, doubted string }{
		{remote + `{"Authorization":"Bearer $api_token","X-A":"prefix-$TOKEN"}`, "https://a.example map[] [Authorization X-A]", ""},
		{remote + `{"Authorization":"Bearer $token"}`, "https://a.example map[] [Authorization]", ""},
		{`"command":"s","env":{"A":"$my_key","B":"user_$ID","C":"$HOME/my docs"}`,
			`--env A="${my_key:?}" --env B=user_"${ID:?}" --env C="${HOME:?}"'/my docs' -- s ID,my_key`, ""},
		{`"command":"s","args":["$HOME/my docs"]`, `-- s "${HOME:?}"'/my docs'`, ""},
		{`"url":"https://a.example?t=$my_tenant"`, `--forward 'https://a.example?t='"${my_tenant:?}" my_tenant`, ""},
		{`"command":"mcp-remote","args":["https://a.example","--header","X-A: Bearer $tok"]`, "https://a.example map[] [X-A]", ""},
		{remote + `{"X-A":"xyzzy$WORD","X-B":"$xyzzy","X-C":"5$"}`,
			"https://a.example map[X-A:xyzzy$WORD X-B:$xyzzy X-C:5$] []", "the header X-A, the header X-B."},
		{`"command":"s","env":{"A":"$AB!xyzzy","B":"%xyzzy%"}`, `--env 'A=$AB!xyzzy' --env B=%xyzzy% -- s`,
			"the variable A, the variable B."},
		{`"command":"sh","args":["-c","run it $xyzzy_now"]`, `-- sh -c 'run it $xyzzy_now'`, "its args."},
	} {
		entry := mustParse(t, `{"theme":"Default","mcpServers":{"a":{`+test.fields+`}}}`).Entries[0]
		notes := strings.Join(entry.Notes, " ")
		if got := describe(entry); got != test.want {
			t.Errorf("%s gave %s; want %s", test.fields, got, test.want)
		}
		if !strings.Contains(notes, test.doubted) || (notes == "") != (test.doubted == "") || strings.Contains(notes, "xyzzy") {
			t.Errorf("%s has the notes %q", test.fields, notes)
		}
	}
}
