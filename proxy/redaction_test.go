package proxy_test

import (
	"testing"

	"toolgate/models"
)

func TestATeamThatKeepsNoValuesFindsNoneInAReason(t *testing.T) {
	through(t, []door{relay2025}, func(t *testing.T, w *world, c *client) {
		w.write(func(tx *models.TeamTx) error { return tx.SetRecordSettings(models.RecordSettings{KeysOnly: true}) })
		for _, mode := range []string{"enforce", "observe"} {
			w.publish("{default: allow, mode: " + mode + ", tools: {get_item: {when: [{if: 'int(args.n) > 1', action: deny}]}}}")
			answer := c.call("get_item", `{"n":"hunter2"}`)
			if mode == "enforce" {
				contains(t, answer.text(), "could not be checked, so the call is denied: ")
			}
			equal(
				t,
				"the reason in "+mode+" mode",
				w.lastRecord().Reason,
				"A policy condition could not be checked, so the call is denied.",
			)
		}
	})
}
