package ledger

import "toolgate/models/internal/record"

// lateOutcome is for a record that is in the table already.
type lateOutcome struct {
	seq int64
	Result
}

// plainOutcomes returns the jobs' outcomes, or nil if a job needs more than to have its outcome stored.
func plainOutcomes(jobs []*job) (outcomes []lateOutcome) {
	for _, j := range jobs {
		if j.result == nil || j.result.Outcome == record.NotSent {
			return nil
		}
		outcomes = append(outcomes, lateOutcome{j.receipt.Record.Seq, *j.result})
	}
	return outcomes
}

func (t *transaction) storeOutcomes(teamID string, outcomes []lateOutcome) error {
	if t.ledger.db.Postgres && len(outcomes) > 1 {
		return t.storeOutcomeArrays(teamID, outcomes)
	}
	for _, late := range outcomes {
		if err := t.exec(fillOutcome, string(late.Outcome), late.Detail, int64(late.Latency), teamID, late.seq); err != nil {
			return err
		}
	}
	return nil
}

func (t *transaction) storeOutcomeArrays(teamID string, outcomes []lateOutcome) error {
	var seqs, latencies []int64
	var names, details []string
	for _, late := range outcomes {
		seqs = append(seqs, late.seq)
		names = append(names, string(late.Outcome))
		details = append(details, late.Detail)
		latencies = append(latencies, int64(late.Latency))
	}
	return t.exec(fillOutcomes, teamID, seqs, names, details, latencies)
}
