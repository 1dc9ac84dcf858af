package main

import (
	"context"
	"os"
	"runtime/debug"
	"runtime/metrics"
	"time"
)

// smallMachineLimit is the limit that a machine of 1 GB gets.
const smallMachineLimit = 700 << 20

// keepHeapSmall has a large machine collect as early as a small one, where Go would let the heap double. The limit
// follows what is in use, up to the machine's own, so that the collector never runs without pause.
func keepHeapSmall(ctx context.Context) {
	machineLimit := debug.SetMemoryLimit(-1)
	if os.Getenv("GOMEMLIMIT") != "" || machineLimit <= smallMachineLimit {
		return
	}
	defer debug.SetMemoryLimit(machineLimit)
	inUse := []metrics.Sample{{Name: "/gc/heap/live:bytes"}, {Name: "/memory/classes/heap/stacks:bytes"}}
	seconds := time.Tick(time.Second)
	for {
		metrics.Read(inUse)
		bytes := int64(inUse[0].Value.Uint64() + inUse[1].Value.Uint64()) //nolint:gosec // no machine has that much
		debug.SetMemoryLimit(min(max(smallMachineLimit, bytes+bytes/2), machineLimit))
		select {
		case <-seconds:
		case <-ctx.Done():
			return
		}
	}
}
