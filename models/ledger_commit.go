package models

import (
	"context"
	"database/sql"
	"errors"
	"time"

	"toolgate/proxy/policy"
)

// commit runs one transaction for all the shares. If it fails, nothing of it counts.
func (l *Ledger) commit(shares []share) (err error) {
	ctx, cancel := context.WithTimeout(context.Background(), commitTimeout)
	defer cancel()
	tx, err := l.store.pools[0].BeginTx(ctx, nil)
	if err != nil {
		return err
	}
	defer func() {
		if err != nil {
			_ = tx.Rollback() // the first error is the one that matters
			l.floods.forgetRecords()
		}
	}()
	statements := &ledgerTx{ctx: ctx, tx: tx, prepared: l.statements}
	if !l.store.postgres {
		// SQLite's driver starts a goroutine for each statement whose context can
		// end, and its busy timeout bounds the wait already.
		statements.ctx = context.Background()
	}
	for _, part := range shares {
		book := &teamBook{ledger: l, sql: statements, teamID: part.lane.teamID}
		if err := book.write(part.jobs); err != nil {
			return err
		}
	}
	return tx.Commit()
}

// jobError fails one job, and leaves the others in its transaction to commit.
type jobError struct{ error }

// teamBook is one team's part of a transaction, made under the team's lock.
type teamBook struct {
	ledger *Ledger
	sql    *ledgerTx
	teamID string

	now           time.Time
	configVersion int64
	lastSeq       int64
	lastHash      string
	counters      map[string]*openCounter
}

func (b *teamBook) write(jobs []*job) error {
	err := b.sql.row(lockTeam, b.teamID).Scan(&b.configVersion, &b.lastSeq, &b.lastHash)
	if errors.Is(err, sql.ErrNoRows) {
		for _, j := range jobs {
			j.err = ErrStale
		}
		return nil
	}
	if err != nil {
		return err
	}
	b.now = At(b.ledger.store.now()).Time() // as precise as the record's time, from which a refund works
	firstSeq := b.lastSeq
	for _, j := range jobs {
		switch {
		case j.result != nil:
			err = b.finish(&j.receipt, j.result)
		case j.entry == nil:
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
	if err := b.saveCounters(); err != nil || b.lastSeq == firstSeq {
		return err
	}
	return b.sql.exec(advanceChain, b.lastSeq, b.lastHash, b.teamID)
}

// enter settles one call: a continuation skips all that follows, limits come
// before approval, and charges are made only for a call that will be forwarded.
func (b *teamBook) enter(j *job) error {
	entry, receipt := j.entry, &j.receipt
	*receipt = Receipt{Record: entry.Record, Verdict: entry.Verdict, keysOnly: entry.KeysOnly}
	if entry.Verdict == policy.Deny {
		return b.append(receipt)
	}
	continued, err := b.continued(entry, receipt)
	if err != nil {
		return err
	}
	if continued {
		return b.append(receipt)
	}
	if err := b.openCounters(entry.Charges, &entry.Record); err != nil {
		return err
	}
	if err := b.guardFlow(entry, receipt); err != nil {
		return err
	}
	if receipt.Verdict == policy.RequireApproval && b.admit(entry, receipt, false) {
		if nothingNew, err := b.ask(j); err != nil || nothingNew {
			return err
		}
	}
	if receipt.Verdict == policy.Allow && b.admit(entry, receipt, true) {
		if err := b.extendFlow(entry, receipt); err != nil {
			return err
		}
	}
	return b.append(receipt)
}

func (b *teamBook) continued(entry *Entry, receipt *Receipt) (bool, error) {
	if entry.Continuation == "" {
		return false, nil
	}
	err := b.sql.row(spendContinuation, b.teamID, entry.Continuation, At(b.now)).Scan(&receipt.Record.Approver)
	if errors.Is(err, sql.ErrNoRows) {
		return false, nil
	}
	receipt.Verdict, receipt.Record.Reason = policy.Allow, continuedReason
	return true, err
}

// admit reports whether the limits have room, and denies the call if not.
func (b *teamBook) admit(entry *Entry, receipt *Receipt, charge bool) bool {
	record := &receipt.Record
	refusal := policy.Admit(entry.Charges, record.counterKey, b.window, b.now, charge)
	if refusal != nil {
		limit := refusal.Charge
		record.Rule, record.RuleLine, record.Reason = limit.Rule, limit.Line, refusal.Reason
		entry.Policies.Blame(record, limit.Baseline)
		if !limit.ObserveOnly {
			receipt.Verdict, receipt.RetryAfter = policy.Deny, refusal.RetryAfter
			return false
		}
		record.Observed = policy.Deny.String()
	}
	if charge {
		receipt.Charged = entry.Charges
		b.markChanged(entry.Charges, record)
	}
	return true
}

func (b *teamBook) finish(receipt *Receipt, result *Result) error {
	record := &receipt.Record
	filled, err := b.sql.statement(fillOutcome).ExecContext(b.sql.ctx,
		string(result.Outcome), result.Detail, int64(result.Latency), b.teamID, record.Seq)
	if err != nil || result.Outcome != NotSent {
		return err
	}
	// A job is tried again after an unclear commit, and must not refund twice.
	if rows, err := filled.RowsAffected(); err != nil || rows == 0 {
		return err
	}
	if err := b.openCounters(receipt.Charged, record); err != nil {
		return err
	}
	policy.Refund(receipt.Charged, record.counterKey, b.window, record.Time.Time())
	b.markChanged(receipt.Charged, record)
	return nil
}

// append adds the receipt's record to the chain, unless it is one refusal of a flood.
func (b *teamBook) append(receipt *Receipt) error {
	r := &receipt.Record
	r.Verdict, r.Time = receipt.Verdict.String(), At(b.now)
	switch receipt.Verdict {
	case policy.Allow:
		r.Outcome = Unknown
	case policy.RequireApproval:
		r.Outcome = Waiting
	default:
		r.Outcome = Blocked
	}
	if receipt.Verdict == policy.Allow || receipt.raised {
		return b.insert(r)
	}
	flooding, shared := b.ledger.floods.note(r, b.now, b.ledger.limits.RefusalsPerMinute, b.lastSeq+1)
	switch {
	case !flooding:
		return b.insertRefusal(r, receipt.keysOnly)
	case shared <= b.lastSeq:
		r.Seq = shared
		return b.sql.exec(countRepeat, b.teamID, shared)
	}
	summary := floodRecord(r)
	err := b.insert(&summary)
	r.Seq = summary.Seq
	return err
}

// insertRefusal stores less of the reason than the agent is told, where that may quote a value.
func (b *teamBook) insertRefusal(r *Record, keysOnly bool) error {
	told := r.Reason
	if general := WithoutValues(told); keysOnly || (general != told && !r.ArgumentsWhole()) {
		r.Reason = general
	}
	defer func() { r.Reason = told }()
	return b.insert(r)
}

func (b *teamBook) insert(r *Record) error {
	r.makeStorable()
	r.Seq = b.lastSeq + 1
	r.Hash = r.ChainHash(b.lastHash)
	b.lastSeq, b.lastHash = r.Seq, r.Hash
	return b.sql.exec(insertRecord, r.TeamID, r.Seq, int64(r.Time), r.AgentID, r.Agent, r.Member, r.Address, r.Client,
		r.Session, r.RequestID, r.ServerID, r.Server, r.Method, r.Tool, string(r.Category), r.Arguments, r.ArgumentsDigest,
		r.Verdict, r.Observed, r.Rule, int64(r.RuleLine), r.PolicyID, r.PolicyVersion, r.Reason, r.ApprovalID, r.Approver,
		r.Hash, string(r.Outcome))
}
