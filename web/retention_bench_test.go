package web

import (
	"net/http"
	"slices"
	"testing"
	"time"

	"toolgate/models"
	"toolgate/models/storetest"
)

// BenchmarkCallsWhilePruning times one agent's calls before and while its team's old records go.
func BenchmarkCallsWhilePruning(b *testing.B) {
	const old = 200_000
	for name, configure := range map[string]func(testing.TB) models.Config{"sqlite": storetest.SQLite, "postgres": storetest.Postgres} {
		b.Run(name, func(b *testing.B) {
			config := configure(b)
			v := newSite(b, config).member("owner@example.com", "Acme")
			agent := v.withShop("Laptop")
			storetest.FillRecords(b, config, v.actor.Team.ID, old, v.clock.Now())
			must(b, v.store.CountCalls(b.Context()))
			v.api("PATCH /team/keeping", `{"retention_days":1}`).is(http.StatusOK)
			v.clock.Advance(8 * 24 * time.Hour)

			timeCalls := func(b *testing.B) {
				var times []time.Duration
				for b.Loop() {
					began := time.Now()
					v.call(agent.Token, "list_orders", "{}").is(http.StatusOK).lacks("Policy violation:")
					times = append(times, time.Since(began))
				}
				slices.Sort(times)
				for unit, rank := range map[string]int{
					"median-ms": len(times) / 2,
					"p99-ms":    len(times) * 99 / 100,
					"max-ms":    len(times) - 1,
				} {
					b.ReportMetric(times[rank].Seconds()*1000, unit)
				}
			}
			b.Run("quiet", timeCalls)
			v.runJobs()
			b.Run("pruning", timeCalls)

			_, first := v.ops.Audit.Record(b.Context(), v.actor, 1)
			_, last := v.ops.Audit.Record(b.Context(), v.actor, old)
			if first == nil || last != nil {
				b.Fatalf("pruning did not span the calls: the first old record gave %v and the last %v", first, last)
			}
		})
	}
}
