package policies

import (
	"bytes"
	"context"
	"fmt"
	"strings"

	"toolgate/models"
	"toolgate/proxy/policy"
	"toolgate/proxy/policy/textdiff"
	"toolgate/web/internal/core"
	"toolgate/web/ops/replay"
)

// Suggestion is the least policy that allows what agents really used.
type Suggestion struct {
	Text string `json:"text"`
	replay.Scope
}

// SuggestPolicy drafts a policy from the recorded calls that ran. It stores nothing.
func (s *Service) SuggestPolicy(ctx context.Context, actor core.Actor, ref PolicyRef) (Suggestion, error) {
	live, err := s.policyToChange(ctx, actor, ref)
	if err != nil {
		return Suggestion{}, err
	}
	if live.IsBaseline() {
		return Suggestion{}, core.Invalidf("", "A suggestion is for one server's policy, and not for the baseline.")
	}
	usage, scope, err := replay.Usage(core.Read(ctx, s.store, actor), replay.Target{ServerID: live.ServerID, PolicyID: live.ID})
	if err != nil {
		return Suggestion{}, fmt.Errorf("sum up recorded calls: %w", err)
	}
	return Suggestion{Text: policy.Suggest(usage), Scope: scope}, nil
}

// recordedTest is a record as a test of the policy that decided it.
type recordedTest struct {
	live   LivePolicy
	call   policy.Call
	expect policy.Verdict
}

// testOf expects what the deciding version says of the call alone, since a test
// has no counters, no held tools and no observe mode.
func (s *Service) testOf(ctx context.Context, actor core.Actor, seq int64) (test recordedTest, err error) {
	record, err := s.records.Record(ctx, actor, seq)
	if err != nil {
		return test, err
	}
	if err := actor.Require(models.EditPolicies); err != nil {
		return test, err
	}
	if !strings.HasPrefix(record.Rule, "/") {
		return test, core.Invalidf("", "No policy decided this call, so it cannot become a test.")
	}
	if test.live, err = s.PolicyByID(ctx, actor, record.PolicyID); err != nil {
		return test, core.IfMissing(err, core.Invalidf("", "The policy that decided this call has been deleted."))
	}
	store := core.Read(ctx, s.store, actor)
	if test.call, err = replay.RebuildCall(store, &record); err != nil {
		return test, fmt.Errorf("rebuild the recorded call: %w", err)
	}
	text, err := versionText(store, test.live, record.PolicyVersion)
	if err != nil {
		return test, err
	}
	deciding, _ := policy.Compile(text) // one that cannot be read is nil, which denies
	decision := policy.Rules{Policy: deciding}.Try(test.call)
	if observed := decision.Observed; observed != nil {
		decision.Verdict = observed.Verdict
		decision.Unknown = observed.Unknown
	}
	if decision.Unknown {
		return test, core.Invalidf("",
			"The rule %s reads something that was truncated or masked in this record, so it cannot become a test.", decision.Rule)
	}
	test.expect = decision.Verdict
	if bytes.Equal(test.call.Args, []byte("null")) {
		test.call.Args = nil
	}
	return test, nil
}

func (t recordedTest) addTo(text string) (string, error) {
	text, err := policy.AddTest(text, t.call, t.expect)
	if err != nil {
		return "", core.Invalidf("", "The test was not added: %v.", err)
	}
	return text, nil
}

// DraftRecordAsTest adds a record to the actor's draft as a test. It returns the
// test's line, or 0 if the draft had it already.
func (s *Service) DraftRecordAsTest(ctx context.Context, actor core.Actor, seq int64) (draft Draft, line int, err error) {
	test, err := s.testOf(ctx, actor, seq)
	if err != nil {
		return draft, 0, err
	}
	draft, err = s.changeDraft(ctx, actor, test.live.Ref(), func(draft *Draft) error {
		text, err := test.addTo(draft.Text)
		if err != nil {
			return err
		}
		line = textdiff.Compare(draft.Text, text).LastAdded()
		draft.Text = text
		return nil
	})
	return draft, line, err
}

// PublishRecordAsTest adds a record as a test to the policy in force.
func (s *Service) PublishRecordAsTest(ctx context.Context, actor core.Actor, seq int64) (Published, error) {
	test, err := s.testOf(ctx, actor, seq)
	if err != nil {
		return Published{}, err
	}
	text, err := test.addTo(test.live.Text)
	if err != nil {
		return Published{}, err
	}
	return s.PublishPolicy(ctx, actor, test.live.Ref(),
		Publication{Source: []byte(text), Note: fmt.Sprintf("Added record %d as a test", seq), BasedOn: &test.live.Version})
}
