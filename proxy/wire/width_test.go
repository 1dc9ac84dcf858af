package wire

import (
	"fmt"
	"strings"
	"testing"
)

func objectOfWidth(keys int) string {
	members := make([]string, keys)
	for i := range members {
		members[i] = fmt.Sprintf(`"k%d":0`, i)
	}
	return "{" + strings.Join(members, ",") + "}"
}

func TestWhatIsTooWideToSplitIsRefusedAndNeverTakenForEmpty(t *testing.T) {
	for _, keys := range []int{MaxWidth, MaxWidth + 1} {
		object := objectOfWidth(keys)
		refusals := map[string]error{"arguments": CheckJSON([]byte(`{"arguments":[`+object+`]}`), 10)}
		for _, part := range []string{`"id":1,"result"`, `"id":1,"error"`, `"method":"m","params"`} {
			_, refusals[part] = ParseReply([]byte(`{"jsonrpc":"2.0",` + part + `:` + object + `}`))
		}
		for part, err := range refusals {
			if refused := err != nil && strings.Contains(err.Error(), "limit of 100000 keys"); refused != (keys > MaxWidth) {
				t.Errorf("%s with %d keys: %v", part, keys, err)
			}
		}
	}
	if _, err := ToolName(Value(`{"name":"a","inputSchema":{"enum":[` + strings.Repeat("0,", MaxWidth) + `0]}}`)); err == nil {
		t.Error("a definition with too many values was accepted")
	}
}
