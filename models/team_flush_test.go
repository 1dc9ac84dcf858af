package models_test

import (
	"testing"
	"time"

	"toolgate/models"
	"toolgate/models/storetest"
)

// Each read is the first after a call, through a view that is older than the call.
func TestEveryReadSeesTheLatestCall(t *testing.T) {
	reads := map[string]func(view *models.TeamStore, seq int64) (int64, error){
		"Record": func(view *models.TeamStore, seq int64) (int64, error) {
			record, err := view.Record(seq)
			return record.Seq, err
		},
		"Records": func(view *models.TeamStore, _ int64) (int64, error) {
			records, err := view.Records(models.RecordFilter{Outcome: string(models.OK), Limit: -1})
			return int64(len(records)), err
		},
		"SearchRecords": func(view *models.TeamStore, _ int64) (int64, error) {
			page, err := view.SearchRecords(models.RecordFilter{Limit: 1000}, time.Minute)
			return int64(len(page.Records)), err
		},
		"EachRecord": func(view *models.TeamStore, _ int64) (seen int64, err error) {
			err = view.EachRecord(models.RecordFilter{}, func(*models.Record) error {
				seen++
				return nil
			})
			return seen, err
		},
		"SeqRange": func(view *models.TeamStore, _ int64) (int64, error) {
			_, last, err := view.SeqRange(0, 0)
			return last, err
		},
		"LatestCalls": func(view *models.TeamStore, _ int64) (int64, error) {
			span, err := view.LatestCalls("", 1000)
			return span.Through, err
		},
		"ChainHead": func(view *models.TeamStore, _ int64) (int64, error) {
			head, err := view.ChainHead(models.CallChain)
			return head.Through, err
		},
		"Activity": func(view *models.TeamStore, _ int64) (int64, error) {
			activity, err := view.Activity(time.Hour, 1)
			return activity.Total(), err
		},
		"QuotaUsed": func(view *models.TeamStore, _ int64) (int64, error) { return view.QuotaUsed("May") },
	}
	withFixture(t, func(t *testing.T, b *fixture) {
		view := b.read()
		for name, read := range reads {
			entry := b.entry("a", allowing)
			entry.Quota = &models.Quota{Period: "May", Calls: 1000}
			receipt, err := b.ledger.Commit(t.Context(), entry)
			storetest.Must(t, err)
			b.ledger.Finish(receipt, models.Result{Outcome: models.OK})
			got, err := read(view, receipt.Record.Seq)
			b.want(name, []any{got, err}, []any{receipt.Record.Seq, nil})
		}
	})
}

func TestAReadInsideATransactionDoesNotWaitForTheLedger(t *testing.T) {
	withFixture(t, func(_ *testing.T, b *fixture) {
		b.ledger.Finish(b.commit("a", allowing), models.Result{Outcome: models.OK})
		b.write(func(tx *models.TeamTx) error {
			_, err := tx.Usage("May")
			return err
		})
		b.want("outcome", b.records()[0].Outcome, models.OK)
	})
}
