package replay

import (
	"strings"
	"testing"

	"toolgate/models"
)

func TestAPanicWhileReadingAheadBecomesAnError(t *testing.T) {
	withoutStore := &history{span: models.CallSpan{Through: 1}}

	err := withoutStore.each(func(*models.PastCall) error { return nil })

	if err == nil || !strings.Contains(err.Error(), "nil pointer") || !strings.Contains(err.Error(), "history.go") {
		t.Errorf("got %v, want the panic with its stack", err)
	}
}
