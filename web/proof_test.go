package web

import (
	"errors"
	"fmt"
	"net/http"
	"regexp"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/go-json-experiment/json"

	"toolgate/models"
	"toolgate/models/storetest"
	"toolgate/web/ops/proof"
)

// withHistory makes eight calls, with a checkpoint after the fourth.
func withHistory(t *testing.T, config models.Config) (*visitor, agentKeys) {
	v := newSite(t, config).member("owner@example.com", "Acme")
	agent := v.withShop("Laptop")
	for n := 1; n <= 8; n++ {
		v.call(agent.Token, "list_orders", fmt.Sprintf(`{"n":%d,"text":"<é\u0000\u2028>"}`, n))
		v.clock.Advance(time.Second)
		if n == 4 {
			v.awaitLedger()
			must(t, v.store.SignHeads(t.Context()))
		}
	}
	v.awaitLedger()
	return v, agent
}

func (v *visitor) exportLines(route string) []string {
	return strings.Split(strings.TrimSpace(v.api(route, "").is(http.StatusOK).body), "\n")
}

func lineOf(lines []string, seq int) int {
	return slices.IndexFunc(lines, func(line string) bool { return strings.HasPrefix(line, fmt.Sprintf(`{"seq":%d,`, seq)) })
}

// rehash changes a record as a careful forger would, with new hashes through the given seq.
func rehash(t *testing.T, lines []string, seq, through int) []string {
	var previous string
	for n := seq; n <= through; n++ {
		var line struct {
			models.RecordLine
			Previous string `json:"previous"`
		}
		must(t, json.Unmarshal([]byte(lines[lineOf(lines, n)]), &line))
		if n == seq {
			line.Agent = "Someone else"
			previous = line.Previous
		}
		record := line.Record()
		line.Previous = previous
		line.Hash = record.ChainHash(previous)
		forged, err := json.Marshal(line)
		must(t, err)
		previous = line.Hash
		lines[lineOf(lines, n)] = string(forged)
	}
	return lines
}

func verifyLines(lines []string, key string) (proof.Verified, error) {
	return proof.Verify(strings.NewReader(strings.Join(lines, "\n")), key)
}

func TestVerifyNamesTheFirstRecordAtFault(t *testing.T) {
	storetest.Each(t, func(t *testing.T, config models.Config) {
		v, _ := withHistory(t, config)
		whole := v.exportLines("GET /audit/export?format=jsonl")
		if verified, err := verifyLines(whole, v.ops.Audit.CheckpointKey()); err != nil || verified.Last != 8 || verified.Signed != 4 {
			t.Fatalf("the untouched export gave %+v, %v", verified, err)
		}
		edit := func(seq int, old, with string) func([]string) []string {
			return func(l []string) []string {
				l[lineOf(l, seq)] = strings.Replace(l[lineOf(l, seq)], old, with, 1)
				return l
			}
		}
		remove := func(seq int) func([]string) []string {
			return func(l []string) []string { return slices.Delete(l, lineOf(l, seq), lineOf(l, seq)+1) }
		}
		for _, c := range []struct {
			want   string
			tamper func([]string) []string
		}{
			{"record 3 was changed", edit(3, `"verdict":"allow"`, `"verdict":"deny"`)},
			{"record 3 was changed", edit(3, `{"seq":3,`, `{"seq":3,"agent":"Twin",`)},
			{"record 3 was changed", edit(3, `"previous":"`, `"previous":"0`)},
			{"record 3 was changed", func(l []string) []string {
				l[lineOf(l, 3)] = regexp.MustCompile(`("time":"[^".]+)(\.\d+)?Z"`).ReplaceAllString(l[lineOf(l, 3)], `${1}.0000009Z"`)
				return l
			}},
			{"record 6 was changed and given a new hash", func(l []string) []string { return rehash(t, l, 6, 6) }},
			{"one of the records 1 to 4 was changed", func(l []string) []string { return rehash(t, l, 2, 8) }},
			{"one of the records 5 to 8 was changed", func(l []string) []string { return rehash(t, l, 6, 8) }},
			{"record 1 was removed", remove(1)},
			{"record 4 was removed", remove(4)},
			{"record 8 was removed", remove(8)},
			{"record 6 was reordered", func(l []string) []string {
				l[lineOf(l, 6)], l[lineOf(l, 6)+1] = l[lineOf(l, 6)+1], l[lineOf(l, 6)]
				return l
			}},
			{
				"record 2 is out of order, or appears twice",
				func(l []string) []string { return slices.Insert(l, lineOf(l, 3), l[lineOf(l, 2)]) },
			},
			{"any records from 7 on were removed", func(l []string) []string { return l[:lineOf(l, 7)] }},
			{"added after the end", func(l []string) []string { return append(l, l[1]) }},
			{"an outcome was changed", edit(5, `"outcome":"`, `"outcome":"not `)},
			{"the checkpoint through record 7 was changed", func(l []string) []string {
				l[len(l)-1] = strings.Replace(l[len(l)-1], `"through":8`, `"through":7`, 1)
				return remove(8)(l)
			}},
		} {
			_, err := verifyLines(c.tamper(slices.Clone(whole)), "")
			if _, isBreak := errors.AsType[*proof.Break](err); !isBreak || !strings.Contains(err.Error(), c.want) {
				t.Errorf("got %v, want %q", err, c.want)
			}
		}
		for want, lines := range map[string][]string{
			"not with the one given":     whole,
			"was filtered":               v.exportLines("GET /audit/export?verdict=allow"),
			"CSV export":                 v.exportLines("GET /audit/export?format=csv"),
			"not a JSON Lines export":    whole[1:],
			"jq -c":                      {"{", `  "format": "toolgate-audit/1"`, "}"},
			"the first line was changed": {strings.Replace(whole[0], "{", `{"seq":0,"tool":"made_up",`, 1)},
		} {
			if _, err := verifyLines(lines, "another key"); err == nil || !strings.Contains(err.Error(), want) {
				t.Errorf("got %v, want %q", err, want)
			}
		}

		v.api("GET /audit/export?category=destrutive", "").is(422).has("destructive")

		admin := v.exportLines("GET /admin-log/export")
		if verified, err := verifyLines(admin, ""); err != nil || verified.Signed != 3 {
			t.Errorf("the admin log gave %+v, %v", verified, err)
		}
		if _, err := verifyLines(edit(2, "owner@", "other@")(admin), ""); err == nil || err.Error() != "record 2 was changed" {
			t.Errorf("a changed admin event gave %v", err)
		}
	})
}

func TestTheDashboardFindsTamperingInTheStore(t *testing.T) {
	for want, statement := range map[string]string{
		"record 3 was changed": "UPDATE records SET agent = 'Someone else' WHERE seq = 3",
		"record 6 was removed": "DELETE FROM records WHERE seq = 6",
		"record 1 was removed": "DELETE FROM records WHERE seq < 3",
		"record 8 was removed": "DELETE FROM records WHERE seq = 8",
		"record 4 was removed": "DELETE FROM records WHERE seq > 3; " +
			"UPDATE teams SET last_seq = 3, last_hash = (SELECT hash FROM records WHERE seq = 3)",
		"through record 4 was changed": "DELETE FROM records WHERE seq <= 4; UPDATE checkpoints SET kind = 'pruned' WHERE chain = 'calls'",
		"broken: record 2 was changed": "UPDATE admin_events SET actor = 'other@example.com' WHERE seq = 2",
	} {
		config := storetest.SQLite(t)
		v, _ := withHistory(t, config)
		v.visit(v.path("audit", "verify")).has("The chain is intact: records 1 to 8.", "The chain is intact: records 1 to 3.")
		storetest.Exec(t, config, statement)
		v.visit(v.path("audit", "verify")).has(want)
	}
}

func TestACheckInStepsSeesWhatOneStepWould(t *testing.T) {
	config := storetest.SQLite(t)
	v, _ := withHistory(t, config)
	check := func() (progress proof.Progress) {
		for first := true; first || !progress.Done(); first = false {
			var err error
			progress, err = v.ops.Audit.CheckChain(t.Context(), v.actor, models.CallChain, progress, 3)
			must(t, err)
		}
		return progress
	}
	if whole := check(); whole.Break != nil || whole.Last != 8 || whole.Signed != 4 || whole.LongestUnsigned != 4*time.Second {
		t.Errorf("got %+v", whole)
	}
	storetest.Exec(t, config, "UPDATE records SET tool = 'other' WHERE seq = 7")
	if changed := check(); changed.Break == nil || changed.Break.Seq != 7 {
		t.Errorf("got %+v", changed)
	}
}

func TestRetentionWaitsAWeekAndLeavesAChainThatVerifies(t *testing.T) {
	storetest.Each(t, func(t *testing.T, config models.Config) {
		v, agent := withHistory(t, config)
		prune := func() {
			must(t, v.store.Write(t.Context(), v.actor.Team.ID, func(tx *models.TeamTx) error {
				_, err := tx.PruneRecords(false)
				return err
			}))
		}
		v.api("PATCH /team/keeping", `{"retention_days":-1}`).is(422)
		v.api("PATCH /team/keeping", `{"retention_days":2}`).has(`"effective_from":"2030-01-09T03:04:13Z"`)
		v.visit(v.path("settings")).has("records older than 2 days will be deleted")
		v.clock.Advance(6 * 24 * time.Hour)
		v.call(agent.Token, "list_orders", "{}")
		v.call(agent.Token, "list_orders", "{}")
		prune()
		if len(v.seqs("")) != 10 {
			t.Fatal("records went before the week was over")
		}
		v.clock.Advance(24 * time.Hour)
		v.runJobs()
		eventually(t, "the old records to go", func() bool { return slices.Equal(v.seqs(""), []int64{10, 9}) })

		v.api("GET /audit/verify", "").has(`"ok":true,"first":9,"last":10`)
		lines := v.exportLines("GET /audit/export")
		if verified, err := verifyLines(lines, ""); err != nil || verified.First != 9 {
			t.Errorf("the pruned export gave %+v, %v", verified, err)
		}
		if _, err := verifyLines(slices.Delete(lines, lineOf(lines, 9), lineOf(lines, 10)), ""); err == nil ||
			err.Error() != "record 9 was removed" {
			t.Errorf("removing the new start gave %v", err)
		}

		v.api("PATCH /team/keeping", `{"retention_days":30}`).has(`"effective_from":null`)
		v.clock.Advance(29 * 24 * time.Hour)
		prune()
		if len(v.seqs("")) != 2 {
			t.Fatal("a longer period did not hold at once")
		}
		v.clock.Advance(time.Hour)
		prune()
		v.api("GET /audit/verify", "").has(`"ok":true,"first":11,"last":10`)
		v.call(agent.Token, "list_orders", "{}")
		v.api("GET /audit/verify", "").has(`"ok":true,"first":11,"last":11`)
	})
}
