package main

import (
	"context"
	"log/slog"
	"runtime"
	"runtime/debug"
	"runtime/metrics"
	"time"

	"github.com/KimMachineGun/automemlimit/memlimit"
)

const (
	// The live heap is a few megabytes, so the collector would run hundreds of times a second
	// under load. It counts this as live too. The pages are never touched, and so cost nothing.
	ballastBytes = 24 << 20
	// A second is quiet if it allocates less than quietBytes.
	quietBytes     = 1 << 20
	minBytesToFree = 8 << 20
	// Memory goes back after a short quiet, but after a longer one where there has been
	// real load, which may return and would have to fault its pages in again.
	loadBytes  = 64 << 20
	shortQuiet = 2
	longQuiet  = 30
)

// limitMemory makes the collector work harder before the container's or the machine's memory runs out. GOMEMLIMIT overrides it.
func limitMemory(log *slog.Logger) {
	// The rest is for the program's own pages, SQLite's caches and the kernel.
	const heapShare = 0.7
	// On Fly the machine itself is the limit.
	available := memlimit.ApplyFallback(memlimit.FromCgroup, memlimit.FromSystem)
	if _, err := memlimit.Set(memlimit.WithProvider(available), memlimit.WithRatio(heapShare)); err != nil {
		log.Warn("the memory limit could not be read; set GOMEMLIMIT", "error", err)
	}
}

// manageMemory spends memory on speed while calls come, and gives it back when they stop.
func manageMemory(ctx context.Context) {
	ballast := make([]byte, ballastBytes)
	defer runtime.KeepAlive(ballast)
	allocated := []metrics.Sample{{Name: "/gc/heap/allocs:bytes"}}
	var lastSecond, lastFreed uint64
	quiet := 0
	seconds := time.Tick(time.Second)
	for {
		select {
		case <-seconds:
		case <-ctx.Done():
			return
		}
		metrics.Read(allocated)
		total := allocated[0].Value.Uint64()
		quiet++
		if total-lastSecond > quietBytes {
			quiet = 0
		}
		lastSecond = total
		since := total - lastFreed
		needed := shortQuiet
		// What the start allocates, as for the starter catalogue, is no load that could return.
		if since >= loadBytes && lastFreed > 0 {
			needed = longQuiet
		}
		if since > minBytesToFree && quiet >= needed {
			debug.FreeOSMemory()
			lastFreed = total
		}
	}
}
