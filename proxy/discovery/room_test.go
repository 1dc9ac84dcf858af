package discovery

import (
	"context"
	"testing"
	"testing/synctest"
	"time"

	"toolgate/proxy/wire"
)

func TestOnlyLargeListsWaitForEachOther(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		s := New(Config{})
		hasRoom := func(listed int, stored int64) bool {
			ctx, cancel := context.WithTimeout(t.Context(), time.Second)
			defer cancel()
			done, err := s.WaitForRoom(ctx, []wire.Value{make(wire.Value, listed)}, stored)
			if err == nil {
				done()
			}
			return err == nil
		}
		done, err := s.WaitForRoom(t.Context(), nil, 2*roomBytes)
		if err != nil {
			t.Fatal(err)
		}
		if !hasRoom(1000, 1000) || hasRoom(2*smallListBytes, 0) || hasRoom(1000, 2*smallListBytes) {
			t.Error("beside a large list, only a small one may be stored")
		}
		done()
		if !hasRoom(2*smallListBytes, 0) {
			t.Error("the room did not come back")
		}
	})
}
