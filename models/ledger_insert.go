package models

import "strings"

// A statement inserts one record, a few or many.
const (
	fewRecords  = 4
	manyRecords = 16
)

// likeness is what records that are inserted together share. Handing a value to the
// database costs more than storing it, and a busy agent's records differ in little.
type likeness struct {
	texts                   [20]string
	ruleLine, policyVersion int64
}

const (
	likeColumns = `team_id, agent_id, agent, member, address, client, session, server_id, server, method, tool, category,
		verdict, observed, rule, policy_id, reason, approval_id, approver, outcome, rule_line, policy_version`
	ownColumns = "seq, time, latency, request_id, arguments, arguments_digest, hash, detail"
)

func (r *Record) likeness() likeness {
	return likeness{
		[...]string{
			r.TeamID,
			r.AgentID,
			r.Agent,
			r.Member,
			r.Address,
			r.Client,
			r.Session,
			r.ServerID,
			r.Server,
			r.Method,
			r.Tool,
			string(
				r.Category,
			),
			r.Verdict,
			r.Observed,
			r.Rule,
			r.PolicyID,
			r.Reason,
			r.ApprovalID,
			r.Approver,
			string(r.Outcome),
		},
		int64(r.RuleLine),
		r.PolicyVersion,
	}
}

func insertAlike(rows int, postgres bool) string {
	// Any failure undoes the whole transaction, so SQLite need not be ready to undo this statement alone.
	verb := "INSERT OR FAIL"
	row := "(?, ?, ?, ?, ?, ?, ?, ?)"
	if postgres {
		verb = "INSERT"
		row = "(?::bigint, ?::bigint, ?::bigint, ?, ?, ?, ?, ?)"
	}
	return verb + " INTO records (" + likeColumns + ", repeats, " + ownColumns + ") SELECT " + strings.Repeat(
		"?, ",
		len(likeness{}.texts)+2,
	) +
		"0, own.* FROM (VALUES " + row + strings.Repeat(
		", "+row,
		rows-1,
	) + ") AS own"
}

func (t *ledgerTx) insertRecords(records []Record) error {
	var order []likeness
	groups := map[likeness][]*Record{}
	for i := range records {
		shared := records[i].likeness()
		group := groups[shared]
		groups[shared] = append(group, &records[i])
		if group == nil {
			order = append(order, shared)
		}
	}
	for i := range order {
		if err := t.insertGroup(&order[i], groups[order[i]]); err != nil {
			return err
		}
	}
	return nil
}

func (t *ledgerTx) insertGroup(shared *likeness, group []*Record) (err error) {
	var like []any
	for _, text := range shared.texts {
		like = append(like, text)
	}
	like = append(like, shared.ruleLine, shared.policyVersion)
	for len(group) > 0 && err == nil {
		insert := insertOne
		rows := 1
		if len(group) >= manyRecords {
			insert = insertMany
			rows = manyRecords
		} else if len(group) >= fewRecords {
			insert = insertFew
			rows = fewRecords
		}
		values := append(make([]any, 0, len(like)+8*rows), like...)
		for _, r := range group[:rows] {
			values = append(values, r.Seq, int64(r.Time), int64(r.Latency), r.RequestID, r.Arguments, r.ArgumentsDigest, r.Hash, r.Detail)
		}
		err = t.exec(insert, values...)
		group = group[rows:]
	}
	return err
}
