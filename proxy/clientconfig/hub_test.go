package clientconfig

import (
	"encoding/json"
	"slices"
	"strings"
	"testing"

	"toolgate/proxy/wire"
)

func TestEveryListThatLostAnEntryReachesTheHub(t *testing.T) {
	const hubURL = "https://gate.example"
	fill := strings.NewReplacer("GONE", `{"command":"gone"}`, "KEPT", `{"command":"kept"}`, "HUB", `{"type":"http","url":"`+hubURL+`"}`)
	for _, test := range []struct{ top, a, b, want string }{
		{``, `"x":GONE`, `"y":GONE`, "|toolgate|toolgate"},
		{``, `"x":GONE`, `"x":GONE`, "|toolgate|toolgate"},
		{``, `"x":KEPT`, `"y":GONE`, "|x|toolgate"},
		{``, `"x":GONE`, `"y":GONE,"toolgate":KEPT`, "|toolgate-2|toolgate-2 toolgate"},
		{`"t":GONE`, `"x":GONE`, `"toolgate":KEPT`, "toolgate-2||toolgate"},
		{`"t":KEPT`, `"x":GONE`, ``, "t|toolgate|"},
		{``, `"mine":HUB,"x":GONE`, `"y":GONE`, "|mine|mine"},
		{``, `"mine":HUB`, `"y":GONE,"mine":KEPT`, "|mine|toolgate mine"},
		{`"mine":HUB`, `"x":GONE`, `"y":GONE,"mine":KEPT`, "mine||toolgate mine"},
	} {
		text := `"projects":{"/a":{"mcpServers":{` + test.a + `}},"/b":{"mcpServers":{` + test.b + `}}}`
		if test.top != "" {
			text += `,"mcpServers":{` + test.top + `}`
		}
		config := mustParse(t, fill.Replace(text))
		hub := config.Client.Remote(hubURL, "t")
		if at := slices.IndexFunc(config.Entries, func(e Entry) bool { return e.URL == hubURL }); at >= 0 {
			config.HubEntry = config.Entries[at].Name
			hub = nil
		}
		imported := slices.DeleteFunc(slices.Clone(config.Entries), func(e Entry) bool { return e.Launch.Text != "-- gone" })
		replaced := config.Replace(imported, hub)
		root := wire.AsObject([]byte(replaced))
		var lists []string
		for _, owner := range []wire.Object{root, root.Object("projects").Object("/a"), root.Object("projects").Object("/b")} {
			var names []string
			for _, member := range owner.Object("mcpServers") {
				names = append(names, member.Name)
			}
			lists = append(lists, strings.Join(names, " "))
		}
		if got := strings.Join(lists, "|"); got != test.want || !json.Valid([]byte(replaced)) {
			t.Errorf("%s gave %s, want %s: %s", text, got, test.want, replaced)
		}
	}
}

func TestTheHubGetsNoNameThatAProjectHasSwitchedOff(t *testing.T) {
	got := replaceFirst(t, `{"projects":{"/a":{"mcpServers":{"x":{"command":"s"}},"disabledMcpServers":["toolgate"]}}}`)
	if !strings.Contains(got, `"toolgate-2"`) {
		t.Errorf("got %s", got)
	}
}
