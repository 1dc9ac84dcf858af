package discovery

import (
	"context"
	"fmt"

	"toolgate/proxy/wire"
)

const (
	// roomBytes bounds the large lists that are being stored at once, each of which takes several times its size meanwhile.
	roomBytes = 16 << 20
	// smallListBytes is the size up to which a list waits for no other.
	smallListBytes = 1 << 20
)

// WaitForRoom returns when a list may be compared with the stored tools and stored. The caller must not wait for a server before done.
func (s *Service) WaitForRoom(ctx context.Context, definitions []wire.Value, storedBytes int64) (done func(), err error) {
	var bytes int64
	for _, definition := range definitions {
		bytes += int64(len(definition))
	}
	bytes = min(max(bytes, storedBytes), roomBytes)
	if bytes <= smallListBytes {
		return func() {}, nil
	}
	if err := s.room.Acquire(ctx, bytes); err != nil {
		return nil, fmt.Errorf("waiting to store a large list: %w", err)
	}
	return func() { s.room.Release(bytes) }, nil
}
