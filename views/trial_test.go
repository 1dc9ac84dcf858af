package views

import (
	"testing"

	"toolgate/proxy"
	"toolgate/proxy/wire"
)

func TestATrialShowsTheResourcesInItsAnswer(t *testing.T) {
	reply, err := wire.ParseReply([]byte(`{"jsonrpc":"2.0","id":1,"result":{"content":[{"type":"resource_link","uri":"a:1"},
		{"type":"resource","resource":{"uri":"a:2","text":"Notes"}},{"type":"image"}]}}`))
	if err != nil {
		t.Fatal(err)
	}
	const want = "(link to a:1)\n(resource a:2)\nNotes\n(image content)"
	if got := (Trial{TrialResult: proxy.TrialResult{Reply: reply}}).text(); got != want {
		t.Errorf("the answer shows as %q, want %q", got, want)
	}
}
