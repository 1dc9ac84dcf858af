package models_test

import (
	"context"
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"strings"
	"sync"
	"testing"
	"time"

	"toolgate/models"
	"toolgate/models/ledger"
	"toolgate/models/storetest"
	"toolgate/proxy/policy"
)

func TestALimitFreesUpAWindowAfterItsClockIsCorrected(t *testing.T) {
	withFixture(t, func(t *testing.T, b *fixture) {
		b.clock.Advance(24 * time.Hour)
		b.commit("a", twiceAnHour)
		b.commit("a", twiceAnHour)
		_, err := b.store.TakeAttempt(t.Context(), "sign-in", 1, time.Hour)
		storetest.Must(t, err)
		b.clock.Advance(-24 * time.Hour)
		var verdicts []policy.Verdict
		var waits []time.Duration
		for _, passes := range []time.Duration{0, 59 * time.Minute, time.Minute} {
			b.clock.Advance(passes)
			verdicts = append(verdicts, b.commit("a", twiceAnHour).Verdict)
			wait, err := b.store.TakeAttempt(t.Context(), "sign-in", 1, time.Hour)
			storetest.Must(t, err)
			waits = append(waits, wait)
		}
		b.want("verdicts", verdicts, "[deny deny allow]")
		b.want("waits", waits, "[1h0m0s 1m0s 0s]")
	})
}

func TestANewAgentMakesNoDecisionStale(t *testing.T) {
	withFixture(t, func(t *testing.T, b *fixture) {
		entry := b.entry("a", allowing)
		b.write(func(tx *models.TeamTx) error { return tx.CreateAgent(&models.Agent{Name: "New", TokenHash: "new"}) })
		b.want("verdict", b.commitEntry(entry).Verdict, policy.Allow)
		_, added, err := b.read().Versions()
		storetest.Must(t, err)
		b.want("agents added", added, 1)
	})
}

func (b *fixture) fillMarks(kind models.MarkKind, count int, expires time.Time, value string) {
	storetest.Exec(b.t, b.config, fmt.Sprintf(`WITH RECURSIVE n(i) AS (SELECT 1 UNION ALL SELECT i + 1 FROM n WHERE i < %d)
		INSERT INTO marks SELECT '%s', '%s', 'n' || i, '', '', %s, %d + i FROM n`, count, b.team.ID, kind, value, models.At(expires)))
}

func TestTheSweepHoldsMarksToTheirQuota(t *testing.T) {
	withFixture(t, func(t *testing.T, b *fixture) {
		b.fillMarks(models.TaskMark, models.MaxMarks+1200, b.clock.Now().Add(time.Hour), "''")
		b.fillMarks(models.CancelMark, 1200, b.clock.Now().Add(-time.Hour), "''")
		storetest.Must(t, b.store.Sweep(t.Context()))
		for name, kept := range map[string]bool{"n1": false, "n1200": false, "n1201": true} {
			_, err := b.read().Mark(models.TaskMark, name)
			b.want(name, err == nil, kept)
		}
		b.clock.Advance(-2 * time.Hour)
		expired, err := b.read().Marks(models.CancelMark)
		storetest.Must(t, err)
		b.want("expired marks", len(expired), 0)
	})
}

func TestTheFileShrinksOnceItsDataIsGone(t *testing.T) {
	t.Parallel()
	sizeAfterSweep := func(b *fixture) int64 {
		b.fillMarks(models.ListMark, 30, b.clock.Now().Add(-time.Hour), "hex(zeroblob(500000))")
		storetest.Exec(t, b.config, "PRAGMA wal_checkpoint(TRUNCATE)")
		storetest.Must(t, b.store.Sweep(t.Context()))
		info, err := os.Stat(b.config.SQLitePath)
		storetest.Must(t, err)
		return info.Size() >> 20
	}
	// The fixture's file is as a release made it.
	b := newFixture(t, storetest.SQLite(t))
	b.want("a released file keeps its size", sizeAfterSweep(b) > 25, true)
	b.want("compacting while in use", models.Compact(t.Context(), b.config.SQLitePath) != nil, true)
	b.ledger.Close()
	storetest.Must(t, b.store.Close())
	storetest.Must(t, models.Compact(t.Context(), b.config.SQLitePath))
	b.want("a compacted file shrinks", sizeAfterSweep(b.restartedAs(b.config.SQLitePath)) < 10, true)

	fresh := *b
	fresh.config.SQLitePath = filepath.Join(t.TempDir(), "new.db")
	created, err := models.Open(t.Context(), fresh.config)
	storetest.Must(t, err)
	storetest.Must(t, created.Close())
	b.want("a new file shrinks", sizeAfterSweep(fresh.restartedAs(fresh.config.SQLitePath).forNewTeam("acme")) < 10, true)
}

func TestADamagedFileIsNotReady(t *testing.T) {
	t.Parallel()
	for name, damage := range map[string]func(file []byte){
		"its header":             func(file []byte) { clear(file[:100]) },
		"all but its first page": func(file []byte) { clear(file[4096:]) },
		"its last pages":         func(file []byte) { clear(file[len(file)-8192:]) },
	} {
		b := newFixture(t, storetest.SQLite(t))
		b.fillMarks(models.ListMark, 100, b.clock.Now().Add(time.Hour), "hex(zeroblob(500))")
		storetest.Exec(t, b.config, "PRAGMA wal_checkpoint(TRUNCATE)")
		storetest.Must(t, b.store.Inspect(t.Context()))
		file, err := os.ReadFile(b.config.SQLitePath)
		storetest.Must(t, err)
		damage(file)
		storetest.Must(t, os.WriteFile(b.config.SQLitePath, file, 0o600))
		if name == "its last pages" {
			b.want(name, errors.Is(b.store.Inspect(t.Context()), models.ErrDamaged), true)
		}
		b.want(name, errors.Is(b.store.Ping(t.Context()), models.ErrDamaged), true)
	}
}

func TestARemovedFileStaysNotReady(t *testing.T) {
	t.Parallel()
	b := newFixture(t, storetest.SQLite(t))
	storetest.Must(t, os.Remove(b.config.SQLitePath))
	for range 3 {
		b.want("ready", b.store.Ping(t.Context()) == nil, false)
	}
}

func TestReplicasStartTogetherBehindAPoolerWithFewerConnections(t *testing.T) {
	t.Parallel()
	config := storetest.PgBouncer(t)
	var replicas sync.WaitGroup
	for range 8 {
		replicas.Go(func() {
			store, err := models.Open(t.Context(), config)
			if err == nil {
				err = store.Close()
			}
			if err != nil {
				t.Error(err)
			}
		})
	}
	replicas.Wait()
}

func TestAStartWithOneConnectionSaysThatItNeedsTwo(t *testing.T) {
	t.Parallel()
	config := storetest.Postgres(t)
	config.Connections = 1
	ctx, cancel := context.WithTimeout(t.Context(), 5*time.Second)
	defer cancel()
	if _, err := models.Open(ctx, config); err == nil || !strings.Contains(err.Error(), "needs two connections") {
		t.Errorf("the error is %v", err)
	}
}

func TestARepairKeepsWhatSurroundsADamagedRow(t *testing.T) {
	t.Parallel()
	b := newFixture(t, storetest.SQLite(t))
	b.ledger.Close()
	storetest.Must(t, b.store.Close())
	// Records of the team t, and an outcome, as in TestAPageLeftByACrashIsFlushedAtStart.
	record := func(seq int) string {
		return fmt.Sprintf("020274%02x0a0604", 2*seq) + "02610262000000000000000002780000000a616c6c6f7700000000000002680e756e6b6e6f776e00"
	}
	outcome := func(seq int) string { return fmt.Sprintf("040274%02x046f6b000e", 2*seq) }
	storetest.Exec(t, b.config, fmt.Sprintf(`INSERT INTO teams (id, slug, name, mode, config_version, last_seq, last_hash, created)
		VALUES ('t', 'tea', 't', 'active', 1, 0, '', 1); INSERT INTO journal VALUES (900, x'%s'), (901, x'%s'), (902, x'%s')`,
		record(1), record(2)+record(3)[:30], record(4)+outcome(3)+outcome(1)))
	var copied []int64
	repair, err := models.RepairJournal(t.Context(), b.config.SQLitePath, func(id int64, _ []byte) error {
		copied = append(copied, id)
		return nil
	})
	storetest.Must(t, err)
	b.want("repair", repair, ledger.Repair{KeptRecords: 3, Gaps: []ledger.Gap{{Team: "tea", First: 3, Last: 3}},
		Rows: []ledger.DamagedRow{{ID: 901, Bytes: len(record(2))/2 + 15, LostBytes: 15}}})
	b.want("copied", copied, "[901]")
	b.team.ID = "t"
	var kept []string
	for _, r := range b.restartedAs(b.config.SQLitePath).records() {
		kept = append(kept, fmt.Sprint(r.Seq, " ", r.Outcome))
	}
	b.want("records", kept, "[1 ok 2 unknown 4 unknown]")
}
