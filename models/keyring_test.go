package models_test

import (
	"bytes"
	"slices"
	"testing"

	"toolgate/models"
)

func TestASealedValueOpensOnlyAsItWasSealed(t *testing.T) {
	withFixture(t, func(t *testing.T, b *fixture) {
		keys := b.store.Keys()
		sealed := keys.Seal([]byte("plain"), "mine")
		opened, err := keys.Unseal(sealed, "mine")
		b.want("opened", []any{string(opened), err, bytes.Contains(sealed, opened)}, "[plain <nil> false]")
		_, err = keys.Unseal(sealed, "yours")
		b.want("opens for another owner", err == nil, false)
		for i := range sealed {
			altered := slices.Clone(sealed)
			altered[i]++
			_, alteredErr := keys.Unseal(altered, "mine")
			_, cutErr := keys.Unseal(sealed[:i], "mine")
			b.want("opens altered or cut", alteredErr == nil || cutErr == nil, false)
		}
		b.config.SecretKey = bytes.Repeat([]byte{8}, models.SecretKeyBytes)
		_, err = models.Open(t.Context(), b.config)
		b.want("another key", err, models.ErrWrongKey)
	})
}
