package clientconfig

import (
	"strings"
	"testing"
)

// The options are those of mcp-remote's README.
func TestMCPRemotesOtherSettingsAreNamed(t *testing.T) {
	entry := mustParse(t, `"a":{"command":"npx","args":["-y","mcp-remote","--resource","https://xyzzy.example","https://a.example",
		"--static-oauth-client-metadata","{\"scope\":\"read\"}","--header-file","/xyzzy","--novel=xyzzy","--allow-http",
		"--header","K:${USED}"],"env":{"USED":"xyzzy","NODE_EXTRA_CA_CERTS":"/xyzzy"}}`).Entries[0]
	want := "Not carried over: mcp-remote's --resource, --static-oauth-client-metadata (but a new sign-in asks for its scope), " +
		"--header-file, --novel. Not carried over from its env: NODE_EXTRA_CA_CERTS."
	if got := strings.Join(entry.Notes, " "); got != want || entry.Scope != "read" || entry.URL != "https://a.example" {
		t.Errorf("got %+v", entry)
	}
	for fields, want := range map[string]string{
		`"url":"https://a.example","env":{"A":"xyzzy"}`: "Not carried over from its env: A.",
		`"command":"mcp-remote","args":["https://a.example","--static-oauth-client-metadata","@/xyzzy"]`: "Not carried over: " +
			"mcp-remote's --static-oauth-client-metadata.",
	} {
		if got := strings.Join(mustParse(t, `"a":{`+fields+`}`).Entries[0].Notes, " "); got != want {
			t.Errorf("%s has the notes %q", fields, got)
		}
	}
}
