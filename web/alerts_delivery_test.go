package web

import (
	"context"
	"errors"
	"fmt"
	"net"
	"net/http"
	"net/netip"
	"net/url"
	"sync"
	"testing"
	"time"

	"toolgate/models"
	"toolgate/models/storetest"
	"toolgate/proxy"
	"toolgate/proxy/upstream"
	"toolgate/web/internal/core"
	"toolgate/web/ops"
)

func TestADeliveryBacksOffGivesUpAndIsRetriedByHandWithOneID(t *testing.T) {
	eachAlertTeam(t, func(t *testing.T, v *visitor, token string, _ models.Config) {
		r := v.newReceiver("webhook", `["denials"]`)
		r.answers(http.StatusServiceUnavailable, "Retry-After", "60")
		for range 20 {
			v.call(token, "no_such_tool", `{}`)
		}
		v.runAlertJobs()
		v.after(59 * time.Second)
		id := r.got("denials.burst")[0].header.Get("Webhook-Id")
		for range 12 {
			v.after(14 * time.Hour)
		}
		v.api("GET /alerts/deliveries?status=failed", "").has(id, `"attempts":10`, "answered 503").lacks(hookPath)
		r.answers(http.StatusOK)
		v.follow(v.submit(v.path("alerts", "deliveries", id, "retry"), nil)).has("being sent again").lacks(hookPath, r.Secret)
		v.runAlertJobs()
		v.api("GET /alerts/deliveries?status=delivered", "").has(id, `"attempts":11`)
		for _, sent := range r.take() {
			if sent.header.Get("Webhook-Id") != id || !sent.signedBy(t, r.Secret) {
				t.Errorf("a retry has the headers %v", sent.header)
			}
		}
	})
}

func TestTwoReplicasSendEachAlertAndRecordOnce(t *testing.T) {
	eachAlertTeam(t, func(t *testing.T, v *visitor, token string, config models.Config) {
		second := newSite(t, config, alertsToLoopback)
		r := v.newReceiver("webhook", `["approvals","records"]`)
		for i := range 15 {
			v.call(token, "delete_product", fmt.Sprintf(`{"product_id":"p%d"}`, i))
			var replicas sync.WaitGroup
			replicas.Go(func() { v.after(11 * time.Second) })
			replicas.Go(func() { second.after(11 * time.Second) })
			replicas.Wait()
		}
		v.runAlertJobs()
		links := map[string]bool{}
		alerts := 0
		last := int64(0)
		for _, sent := range r.take() {
			if sent.Type == "approval.requested" {
				links[sent.Data.URL] = true
				alerts++
			}
			for _, record := range sent.Data.Records {
				last++
				if record.Seq != last {
					t.Fatalf("record %d came in place of %d", record.Seq, last)
				}
			}
		}
		if alerts != 15 || len(links) != 15 || last != 15 {
			t.Errorf("%d alerts for %d approvals, and %d records", alerts, len(links), last)
		}
	})
}

func TestADeadSendersLeaseRunsOut(t *testing.T) {
	eachAlertTeam(t, func(t *testing.T, v *visitor, token string, _ models.Config) {
		r := v.newReceiver("webhook", `["approvals"]`)
		store := v.store.Team(t.Context(), v.actor.Team.ID)
		v.call(token, "delete_product", `{}`)
		v.awaitLedger()
		must(t, v.ops.AlertChannels.Alerts().Find(t.Context()))
		leased, err := store.LeaseAlertDelivery(r.ID, time.Minute)
		must(t, err)
		v.runAlertJobs()
		r.got()
		v.after(time.Minute)
		must(t, store.ReleaseAlertDelivery(leased)) // too late to count
		v.after(time.Hour)
		r.got("approval.requested")
	})
}

func TestAStreamWaitsForOutcomesAndRepeatsAFailedBatchAsItWas(t *testing.T) {
	eachAlertTeam(t, func(t *testing.T, v *visitor, token string, _ models.Config) {
		r := v.newReceiver("webhook", `["records"]`)
		v.call(token, "delete_product", `{}`)
		v.runAlertJobs()
		r.got()
		v.api("POST /approvals/"+v.newestPending()+"/reject", "").is(http.StatusOK)
		r.answers(http.StatusInternalServerError)
		v.runAlertJobs()
		failed := r.got("records.batch")[0]
		for range 520 {
			v.call(token, "delete_product", `{}`)
		}
		v.visit(v.path("alerts", "channels", r.ID)).has("521 records to send", "answered 500")
		r.answers(http.StatusOK)
		v.api("POST /alerts/channels/"+r.ID+"/retry", "").is(http.StatusNoContent)
		v.runAlertJobs()
		sent := r.got("records.batch", "records.batch", "records.batch")
		if sent[0].body != failed.body || sent[0].header.Get("Webhook-Id") != failed.header.Get("Webhook-Id") ||
			failed.Data.Records[0].Outcome != "rejected" {
			t.Errorf("%s was repeated as %s", failed.body, sent[0].body)
		}
		if sent[1].Data.FirstSeq != 2 || len(sent[1].Data.Records)+len(sent[2].Data.Records) != 520 || !sent[2].signedBy(t, r.Secret) {
			t.Error("the batches that follow do not hold the rest")
		}
		v.api("GET /alerts/deliveries", "").has(`"deliveries":[]`)
	})
}

func TestASlowReceiverHoldsUpNoOther(t *testing.T) {
	s := newSite(t, storetest.SQLite(t), alertsToLoopback)
	quickDone := make(chan struct{})
	for _, name := range []string{"slow", "quick"} {
		v := s.member(name+"@example.com", name)
		v.newReceiver("slack", `["approvals"]`).answerWith(func(_ http.ResponseWriter, r *http.Request) {
			if name == "quick" {
				close(quickDone)
			}
			select {
			case <-quickDone:
			case <-r.Context().Done():
				t.Error("the quick team waited for the slow one")
			}
		})
		v.call(v.withShop("bot").Token, "delete_product", `{}`)
		s.awaitLedger()
		must(t, errors.Join(s.ops.AlertChannels.Alerts().Find(t.Context()), s.ops.AlertChannels.Alerts().Dispatch(t.Context())))
	}
	s.ops.AlertChannels.Alerts().Wait()
	if waiting, _, err := s.store.AlertBacklog(t.Context()); err != nil || waiting != 0 {
		t.Errorf("%d still wait: %v", waiting, err)
	}
}

func TestTheOutboxAndTheMailAllowanceAreBounded(t *testing.T) {
	eachAlertTeam(t, func(t *testing.T, v *visitor, _ string, _ models.Config) {
		r := v.newReceiver("slack", `["tools"]`)
		store := v.store.Team(t.Context(), v.actor.Team.ID)
		deliveries := make([]models.AlertDelivery, 1600)
		for i := range deliveries {
			deliveries[i] = models.AlertDelivery{ID: fmt.Sprint("msg_", i), ChannelID: r.ID}
		}
		must(t, store.AdvanceAlertWatch(models.AlertWatch{Memory: "{}"}, deliveries))
		kept, err := store.AlertDeliveries("", "", 0, 2000)
		must(t, err)
		if len(kept) != 1500 || kept[499].Status != models.DeliveryWaiting || kept[500].Status != models.DeliveryFailed ||
			kept[0].ID != "msg_1599" {
			t.Errorf("%d rows are kept", len(kept))
		}
		for i, want := range []bool{true, true, false, true} {
			if allowed, err := store.TakeMailAllowance(2); err != nil || allowed != want {
				t.Errorf("mail %d: %v, %v", i, allowed, err)
			}
			v.clock.Advance(20 * time.Minute)
		}
	})
}

func TestRedirectsRotationAndGone(t *testing.T) {
	v := newSite(t, storetest.SQLite(t), alertsToLoopback).member("owner@example.com", "acme")
	r := v.newReceiver("webhook", `["tools"]`)
	elsewhere := v.newReceiver("webhook", `["tools"]`)
	channel := "/alerts/channels/" + r.ID
	rotated := decoded[struct{ Secret string }](v.api("POST "+channel+"/rotate", "")).Secret
	r.answers(http.StatusTemporaryRedirect, "Location", elsewhere.url)
	v.api("POST "+channel+"/test", "").has(`"failed"`, "Redirects are not followed")
	elsewhere.got()
	v.clock.Advance(25 * time.Hour)
	r.answers(http.StatusGone)
	v.api("POST "+channel+"/test", "").has("410")
	v.api("GET "+channel, "").has(`"paused":true`).lacks("whsec_")
	sent := r.got("channel.test", "channel.test")
	if !sent[0].signedBy(t, r.Secret) || !sent[0].signedBy(t, rotated) || sent[1].signedBy(t, r.Secret) || !sent[1].signedBy(t, rotated) {
		t.Error("the old secret must sign for a day and no longer")
	}
	v.follow(v.submit(v.path("alerts", "channels", r.ID), url.Values{
		"name":   {"Renamed"},
		"events": {"servers"},
		"url":    {elsewhere.url + "2"},
	})).
		has("Renamed").
		lacks(hookPath)
	v.api("DELETE "+channel, "").is(http.StatusNoContent)
	v.visit(v.path("admin-log")).
		has("alert_channel.create", "alert_channel.rotate", "alert_channel.test", "alert_channel.pause", "a new URL",
			"alert_channel.delete").
		lacks(hookPath, "whsec_", " for [")
}

func TestBadChannelsAreRefusedAndNamesAreGuarded(t *testing.T) {
	v := newSite(t, storetest.SQLite(t), func(_ *proxy.Config, settings *ops.Settings) {
		settings.Guard = &upstream.Guard{
			Resolve: func(context.Context, string) ([]netip.Addr, error) {
				return []netip.Addr{netip.MustParseAddr("10.0.0.1")}, nil
			},
			Dial: func(_ context.Context, to netip.AddrPort) (net.Conn, error) {
				t.Errorf("%s was dialled", to)
				return nil, net.ErrClosed
			}}
	}).member("owner@example.com", "acme")
	for fields, want := range map[string]string{
		`"kind":"pager"`: "The kind must be", `"kind":"email"`: "no mail server", `"kind":"slack"`: "Enter the URL",
		`"kind":"slack","url":"ftp://a.test/s3cr3t"`:                 "not a URL",
		`"kind":"slack","url":"http://a.test/s3cr3t"`:                "Use https",
		`"kind":"slack","url":"https://10.0.0.1/s3cr3t"`:             "private address",
		`"kind":"slack","url":"https://a.test","events":["records"]`: "Only a signed webhook",
		`"kind":"slack","url":"https://a.test","events":[]`:          "at least one event",
	} {
		v.api("POST /alerts/channels", `{"name":"x",`+fields+`}`).is(http.StatusUnprocessableEntity).has(want).lacks("s3cr3t")
	}
	made := decoded[struct{ ID string }](v.api("POST /alerts/channels", `{"name":"x","kind":"slack","url":"https://a.test/s3cr3t"}`))
	v.api("POST /alerts/channels/"+made.ID+"/test", "").has("private address").lacks("s3cr3t", "a.test")
	v.visit(v.path("alerts")).has("no mail server")
	v.actor.Member.Role = models.PolicyManager
	if _, err := v.ops.AlertChannels.TestAlertChannel(t.Context(), v.actor, made.ID); core.Public(err) == nil ||
		core.Public(err).Kind != core.Forbidden {
		t.Errorf("a policy manager's test gave %v", err)
	}
}

// Slack's Web API reports failures inside a 200: https://docs.slack.dev/reference/methods/apps.auth.external.get/
func TestASlackFailureInsideA200IsRetried(t *testing.T) {
	eachAlertTeam(t, func(t *testing.T, v *visitor, token string, _ models.Config) {
		r := v.newReceiver("slack", `["approvals"]`)
		says := func(body string) {
			r.answerWith(func(w http.ResponseWriter, _ *http.Request) { _, _ = fmt.Fprint(w, body) })
		}
		says(`{"ok":false,"error":"service_unavailable"}`)
		v.call(token, "delete_product", `{}`)
		v.runAlertJobs()
		v.api("GET /alerts/deliveries", "").has("service_unavailable").lacks(`"delivered"`)
		says(`{"ok":false,"error":"` + r.url + `"}`)
		v.after(time.Minute)
		v.api("GET /alerts/deliveries", "").lacks(hookPath, `"delivered"`)
		says("ok")
		v.after(time.Minute)
		v.api("GET /alerts/deliveries?status=delivered", "").has(`"attempts":3`)
	})
}

func TestAlertsAndStreamsGoOnAfterAClockThatWasAheadIsCorrected(t *testing.T) {
	eachAlertTeam(t, func(t *testing.T, v *visitor, token string, _ models.Config) {
		records := v.newReceiver("webhook", `["records"]`)
		v.clock.Advance(24 * time.Hour)
		records.answers(http.StatusInternalServerError)
		v.call(token, "list_orders", `{}`)
		v.shopChanges(func(tx *models.TeamTx, id string) error { return tx.SetServerHealth(id, models.Down, "") })
		alerts := v.newReceiver("slack", `["servers"]`)
		v.runAlertJobs()
		records.got("records.batch")
		v.call(token, "delete_product", `{}`) // which waits for its outcome
		v.runAlertJobs()

		v.clock.Advance(-24 * time.Hour)
		must(t, v.store.Sweep(t.Context()))
		records.answers(http.StatusOK)
		v.runAlertJobs()
		records.got("records.batch", "records.batch")
		v.after(time.Minute)
		if sent := alerts.take(); len(sent) != 1 {
			t.Errorf("%d alerts about the server, want 1", len(sent))
		}
	})
}
