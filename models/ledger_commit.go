package models

import (
	"database/sql"
	"errors"

	"toolgate/proxy/policy"
)

// commit runs one transaction for all of a turn. If it fails, nothing of it counts.
func (l *Ledger) commit(work *turn) error {
	err := l.transact(l.journal.shortcutFor(work.shares), func(t *ledgerTx) error {
		if err := l.journal.begin(t); err != nil {
			return err
		}
		for _, part := range work.shares {
			if err := t.write(part.lane.teamID, part.jobs); err != nil {
				return err
			}
		}
		return l.journal.end(t, work)
	})
	if err != nil {
		l.journal.distrust()
		l.floods.forgetRecords()
	}
	if errors.Is(err, errMoved) {
		return l.commit(work) // with no shortcut, now that memory is distrusted
	}
	return err
}

// jobError fails one job, and leaves the others in its transaction to commit.
type jobError struct{ error }

// write does one team's part of a transaction, under the team's lock.
func (t *ledgerTx) write(teamID string, jobs []*job) error {
	b, err := t.open(teamID)
	if b == nil {
		for _, j := range jobs {
			j.err = ErrStale
		}
		return err
	}
	for _, j := range jobs {
		err = nil
		j.err = nil
		switch {
		case j.result != nil:
			err = b.finish(&j.receipt, j.result)
		case j.entry == nil:
			b.urgent = true
		case j.entry.ConfigVersion != b.configVersion:
			j.err = ErrStale
		default:
			err = b.enter(j)
		}
		if _, alone := errors.AsType[jobError](err); alone {
			j.err = err
		} else if err != nil {
			return err
		}
	}
	if err := b.closeCounters(); err != nil {
		return err
	}
	return t.ledger.journal.settle(b)
}

// enter settles one call: a continuation skips all that follows, limits come
// before approval, and charges are made only for a call that will be forwarded.
func (b *teamBook) enter(j *job) error {
	entry := j.entry
	receipt := &j.receipt
	*receipt = Receipt{Record: entry.Record, Verdict: entry.Verdict, keysOnly: entry.KeysOnly}
	if entry.Verdict == policy.Deny {
		b.append(receipt)
		return nil
	}
	if continued, err := b.continued(entry, receipt); err != nil {
		return err
	} else if continued {
		b.append(receipt)
		return nil
	}
	if err := b.openCounters(entry.Charges, &entry.Record); err != nil {
		return err
	}
	if err := b.guardFlow(entry, receipt); err != nil {
		return err
	}
	if receipt.Verdict != policy.Deny {
		if _, err := b.admitQuota(entry.Quota, receipt, false); err != nil {
			return err
		}
	}
	if receipt.Verdict == policy.RequireApproval && b.admit(entry, receipt, false) {
		if nothingNew, err := b.ask(j); err != nil || nothingNew {
			return err
		}
	}
	if receipt.Verdict == policy.Allow && b.admit(entry, receipt, true) {
		_, err := b.admitQuota(entry.Quota, receipt, true)
		if err != nil {
			return err
		}
		if err := b.extendFlow(entry, receipt); err != nil {
			return err
		}
	}
	b.append(receipt)
	return nil
}

func (b *teamBook) continued(entry *Entry, receipt *Receipt) (bool, error) {
	if entry.Continuation == "" {
		return false, nil
	}
	err := b.row(spendContinuation, b.teamID, entry.Continuation, At(b.now)).Scan(&receipt.Record.Approver)
	if errors.Is(err, sql.ErrNoRows) {
		return false, nil
	}
	receipt.Verdict = policy.Allow
	receipt.Record.Reason = continuedReason
	return true, err
}

// admit reports whether the limits have room, and denies the call if not.
func (b *teamBook) admit(entry *Entry, receipt *Receipt, charge bool) bool {
	record := &receipt.Record
	refusal := policy.Admit(entry.Charges, record.counterKey, b.window, b.now, charge)
	if refusal != nil {
		limit := refusal.Charge
		record.Rule = limit.Rule
		record.RuleLine = limit.Line
		record.Reason = refusal.Reason
		entry.Policies.Blame(record, limit.Baseline)
		if !limit.ObserveOnly {
			receipt.Verdict = policy.Deny
			receipt.RetryAfter = refusal.RetryAfter
			return false
		}
		record.Observed = policy.Deny.String()
	}
	if charge {
		receipt.Charged = entry.Charges
		b.markCharged(entry.Charges, record)
	}
	return true
}

func (b *teamBook) finish(receipt *Receipt, result *Result) error {
	record := &receipt.Record
	if result.Outcome != NotSent {
		b.addOutcome(record.Seq, *result)
		b.ledger.journal.noteOutcome(b.teamID, record.Seq, result)
		return nil
	}
	// A job is tried again after an unclear commit, and only the table can tell whether it has refunded.
	if err := b.post(); err != nil {
		return err
	}
	err := b.row(fillNotSent, result.Detail, int64(result.Latency), b.teamID, record.Seq).Scan(new(int64))
	if errors.Is(err, sql.ErrNoRows) {
		return nil
	}
	if err != nil {
		return err
	}
	if err := b.openCounters(receipt.Charged, record); err != nil {
		return err
	}
	policy.Refund(receipt.Charged, record.counterKey, b.window, record.Time.Time())
	b.markCharged(receipt.Charged, record)
	return b.refundQuota(receipt)
}

// append adds the receipt's record to the chain, unless it is one refusal of a flood.
func (b *teamBook) append(receipt *Receipt) {
	r := &receipt.Record
	r.Verdict = receipt.Verdict.String()
	r.Time = At(b.now)
	switch receipt.Verdict {
	case policy.Allow:
		r.Outcome = Unknown
	case policy.RequireApproval:
		r.Outcome = Waiting
	default:
		r.Outcome = Blocked
	}
	if receipt.Verdict == policy.Allow || receipt.raised {
		b.insert(r)
		return
	}
	switch flooding, shared := b.ledger.floods.note(r, b.now, b.ledger.limits.RefusalsPerMinute, b.lastSeq+1); {
	case !flooding:
		b.insertRefusal(r, receipt.keysOnly)
	case shared <= b.lastSeq:
		r.Seq = shared
		b.addRepeat(shared)
	default:
		summary := floodRecord(r)
		b.insert(&summary)
		r.Seq = summary.Seq
	}
}

// insertRefusal stores less of the reason than the agent is told, where that may quote a value.
func (b *teamBook) insertRefusal(r *Record, keysOnly bool) {
	told := r.Reason
	if general := WithoutValues(told); keysOnly || (general != told && !r.ArgumentsWhole()) {
		r.Reason = general
	}
	b.insert(r)
	r.Reason = told
}

func (b *teamBook) insert(r *Record) {
	r.makeStorable()
	r.Seq = b.lastSeq + 1
	r.Hash = r.ChainHash(b.lastHash)
	b.addRecord(r)
	b.ledger.journal.noteRecord(r)
	// Settling an approval changes its records in the table.
	b.urgent = b.urgent || r.ApprovalID != ""
}
