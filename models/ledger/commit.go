package ledger

import (
	"context"
	"database/sql"
	"errors"
	"fmt"

	"toolgate/models/internal/record"
	"toolgate/proxy/policy"
)

// commit runs one transaction for a whole batch. If it fails, nothing of it counts.
func (l *Ledger) commit(ctx context.Context, work *batch) error {
	err := l.transact(ctx, l.journal.fastPathFor(work), func(t *transaction) error {
		if err := l.journal.begin(t); err != nil {
			return err
		}
		for _, part := range work.teams {
			if err := t.runJobs(part.queue.teamID, part.jobs); err != nil {
				return err
			}
		}
		return l.journal.end(t, work)
	})
	if err != nil {
		l.journal.invalidate()
		l.refusals.forgetRecords()
	}
	if errors.Is(err, errFastPathStale) {
		return l.commit(ctx, work) // without the fast path, now that the journal's memory is invalid
	}
	return err
}

// jobError fails one job, and leaves the others in its transaction to commit.
type jobError struct{ error }

func (e jobError) Unwrap() error { return e.error }

// runJobs does one team's part of a transaction, under the team's lock.
func (t *transaction) runJobs(teamID string, jobs []*job) error {
	if t.ledger.db.Postgres {
		// These need to read nothing, so the next call waits for one round trip of theirs at most.
		if outcomes := plainOutcomes(jobs); outcomes != nil {
			if err := t.exec(lockTeam, teamID); err != nil {
				return err
			}
			return t.storeOutcomes(teamID, outcomes)
		}
	}
	w, err := t.lockTeam(teamID, jobs...)
	if err != nil {
		return err
	}
	if w == nil {
		for _, j := range jobs {
			j.err = ErrStale
		}
		return nil
	}
	defer func() { w.marks = nil }() // others may change them after this transaction
	for _, j := range jobs {
		j.err = nil // left by an attempt on the fast path
		err := w.runJob(j)
		if _, onlyThisJob := errors.AsType[jobError](err); onlyThisJob {
			j.err = err
		} else if err != nil {
			return err
		}
	}
	if err := w.encodeCounters(); err != nil {
		return err
	}
	return t.ledger.journal.keepOrFlush(w)
}

func (w *pendingWrites) runJob(j *job) error {
	switch {
	case j.result != nil:
		return w.finishCall(&j.receipt, j.result)
	case j.entry == nil:
		w.flushNow = true
		return nil
	case j.entry.ConfigVersion != w.configVersion && !j.entry.Reloaded:
		j.err = ErrStale
		return nil
	}
	ended, err := w.sessionEnded(j.entry.HubSession)
	if err != nil {
		return err
	}
	if ended {
		return jobError{ErrSessionEnded}
	}
	j.receipt = Receipt{Record: j.entry.Record, Verdict: j.entry.Verdict, keysOnly: j.entry.KeysOnly}
	nothingNew, err := w.decideCall(j)
	if err != nil || nothingNew {
		return err
	}
	w.appendRecord(&j.receipt)
	return nil
}

// decideCall reaches a call's final verdict. A continuation skips all other checks, limits
// come before approval, and charges are made only for a call that will be forwarded.
func (w *pendingWrites) decideCall(j *job) (nothingNew bool, err error) {
	entry := j.entry
	receipt := &j.receipt
	if entry.Verdict == policy.Deny {
		return false, nil
	}
	if continued, err := w.spendContinuation(entry, receipt); err != nil || continued {
		return false, err
	}
	if err := w.loadCounters(entry.Charges, &entry.Record); err != nil {
		return false, err
	}
	if err := w.checkFlow(entry, receipt); err != nil {
		return false, err
	}
	if receipt.Verdict != policy.Deny {
		if err := w.applyQuota(entry.Quota, receipt, checkOnly); err != nil {
			return false, err
		}
	}
	if receipt.Verdict == policy.RequireApproval && w.applyLimits(entry, receipt, checkOnly) {
		if nothingNew, err := w.applyApproval(j); err != nil || nothingNew {
			return nothingNew, err
		}
	}
	if receipt.Verdict != policy.Allow || !w.applyLimits(entry, receipt, checkAndCharge) {
		return false, nil
	}
	if err := w.applyQuota(entry.Quota, receipt, checkAndCharge); err != nil {
		return false, err
	}
	return false, w.extendFlow(entry, receipt)
}

// spendContinuation allows a request that continues an allowed call, and reports whether it is one.
func (w *pendingWrites) spendContinuation(entry *Entry, receipt *Receipt) (bool, error) {
	if entry.Continuation == "" {
		return false, nil
	}
	err := w.tx.queryRow(spendContinuation, w.teamID, entry.Continuation, micros(w.now)).Scan(&receipt.Record.Approver)
	if errors.Is(err, sql.ErrNoRows) {
		return false, nil
	}
	if err != nil {
		return false, fmt.Errorf("spending a continuation: %w", err)
	}
	receipt.Verdict = policy.Allow
	receipt.Record.Continuation = true
	receipt.Record.SetReason("It continues a call that was already allowed.")
	return true, nil
}

// finishCall stores a call's outcome, and refunds a call that was never sent.
func (w *pendingWrites) finishCall(receipt *Receipt, result *Result) error {
	r := &receipt.Record
	if result.Outcome != record.NotSent {
		w.addOutcome(r.Seq, *result)
		w.tx.ledger.journal.writeOutcome(w.teamID, r.Seq, result)
		return nil
	}
	// A job is tried again after an unclear commit, and only the table can tell whether it has refunded.
	if err := w.flush(); err != nil {
		return err
	}
	err := w.tx.queryRow(fillNotSent, result.Detail, int64(result.Latency), w.teamID, r.Seq).Scan(new(int64))
	if errors.Is(err, sql.ErrNoRows) {
		return nil
	}
	if err != nil {
		return fmt.Errorf("storing an outcome: %w", err)
	}
	if err := w.refundLimits(receipt); err != nil {
		return err
	}
	return w.refundQuota(receipt)
}
