package models

import (
	"testing"
	"time"
)

func TestATeamsWritesLeaveMostOfTheWriterToOthersThatCall(t *testing.T) {
	var share writerShare
	share.noteCalling("a")
	if share.othersAreCalling("a") || !share.othersAreCalling("b") {
		t.Error("only the other team must make room")
	}
	const writes, each = 100, 10 * time.Millisecond
	var team teamWrites
	began := time.Now()
	now := began
	for range writes {
		now = now.Add(team.restAt(now) + each)
		team.noteWrite(now, each)
	}
	if got := float64(writes*each) / float64(now.Sub(began)); got < 0.2 || got > 0.21 {
		t.Errorf("the writes took %.2f of the time", got)
	}
}
