package policy

import (
	"strings"
	"testing"
	"time"

	"github.com/shopspring/decimal"
	"pgregory.net/rapid"

	"toolgate/proxy/risk"
)

type counters map[string]*Window

func (c counters) window(key string) *Window {
	if c[key] == nil {
		c[key] = &Window{}
	}
	return c[key]
}

func keyOf(l Limit) string { return l.CounterKey("server", "agent", "session") }

func second(n int) time.Time { return time.Unix(1_800_000_000+int64(n), 0) }

func TestWindowsNeverHoldMoreThanTheMaxAndFreeOnTime(t *testing.T) {
	rapid.Check(t, func(t *rapid.T) {
		span := rapid.SampledFrom([]time.Duration{time.Second, 7 * time.Second, time.Minute, 30 * day}).Draw(t, "window")
		limit := Limit{Window: span, Max: decimal.New(rapid.Int64Range(1, 500).Draw(t, "max"), -1)}
		type spent struct {
			at     time.Time
			amount decimal.Decimal
		}
		var history []spent
		since := func(from time.Time) (sum decimal.Decimal) {
			for _, s := range history {
				if s.at.After(from) {
					sum = sum.Add(s.amount)
				}
			}
			return sum
		}
		store := counters{}
		now := second(0)
		for range 150 {
			now = now.Add(time.Duration(rapid.Int64Range(0, int64(span)/3).Draw(t, "step")))
			amount := decimal.New(rapid.Int64Range(0, 9).Draw(t, "amount"), rapid.Int32Range(-2, 0).Draw(t, "exponent"))
			charges := []Charge{{Limit: limit, Amount: amount}}
			switch refusal := Admit(charges, keyOf, store.window, now, true); {
			case refusal == nil && rapid.IntRange(0, 9).Draw(t, "refund") == 9:
				Refund(charges, keyOf, store.window, now)
			case refusal == nil:
				history = append(history, spent{now, amount})
				if since(now.Add(-span)).GreaterThan(limit.Max) {
					t.Fatalf("a window holds %s of %s", since(now.Add(-span)), limit.Max)
				}
			case since(now.Add(-span - span/60)).Add(amount).LessThanOrEqual(limit.Max):
				t.Fatalf("room came back more than a sixtieth late")
			case amount.GreaterThan(limit.Max) != (refusal.RetryAfter == 0):
				t.Fatalf("wait %s for %s of %s", refusal.RetryAfter, amount, limit.Max)
			case refusal.RetryAfter > 0:
				if then := now.Add(
					refusal.RetryAfter,
				); Admit(charges, keyOf, store.window, then, false) != nil ||
					Admit(charges, keyOf, store.window, then.Add(-1), false) == nil {
					t.Fatalf("the wait of %s is not exact", refusal.RetryAfter)
				}
			}
			stored, err := store.window(keyOf(limit)).MarshalBinary()
			check(t, err)
			store = counters{}
			check(t, store.window(keyOf(limit)).UnmarshalBinary(stored))
		}
	})
}

func TestAClockThatStepsBackFreesNothing(t *testing.T) {
	charges := []Charge{{Limit: Limit{Window: time.Minute, Max: decimal.NewFromInt(2)}, Amount: oneCall}}
	store := counters{}
	for _, step := range []struct {
		at   int
		fits bool
	}{{1000, true}, {0, true}, {1, false}, {61, false}, {1059, false}, {1060, true}} {
		if fits := Admit(charges, keyOf, store.window, second(step.at), true) == nil; fits != step.fits {
			t.Errorf("at %d: fits is %v", step.at, fits)
		}
	}
}

func TestChargesGoTogetherOrNotAtAll(t *testing.T) {
	rules := rulesOf(
		t,
		"all_tools: {rate_limit: 9/minute, budget: {sum: args.n, max: 0.3, window: day, reason: Ask us.}}",
		"all_tools: {rate_limit: 3/minute}",
	)
	store := counters{}
	admit := func(amount string, commit bool) *Refusal {
		return Admit(rules.Decide(callOf("a", risk.Write, `{"n":`+amount+`}`)).Charges, keyOf, store.window, second(0), commit)
	}
	if admit("0.3", false) != nil || admit("0.1", true) != nil || admit("0.2", true) != nil {
		t.Fatal("0.1 and 0.2 must fit in 0.3, and a check must charge nothing")
	}
	const want = "This call would exceed the budget of 0.3 of args.n a day for the whole team. Try again in 24 hours. Ask us."
	if r := admit("0.01", true); r == nil || r.Reason != want {
		t.Fatalf("got %+v", r)
	}
	if r := admit("0", true); r != nil {
		t.Fatalf("the rate was charged twice, or for a refused call: %+v", r)
	}
	if r := admit("0", true); r == nil || !r.Charge.Baseline || r.RetryAfter != time.Minute {
		t.Fatalf("the baseline's lower max must refuse: %+v", r)
	}
	if r := admit("1", true); r == nil || r.RetryAfter != 0 || !strings.Contains(r.Reason, "will not help") {
		t.Fatalf("a call that can never fit gave %+v", r)
	}
}

func TestObservedLimitsChargeAndGiveWayToEnforcedOnes(t *testing.T) {
	charges := rulesOf(t, "mode: observe\nall_tools: {rate_limit: 1/day}", "all_tools: {rate_limit: 2/minute}").Decide(Call{}).Charges
	store := counters{}
	var got [3]*Refusal
	for i := range got {
		got[i] = Admit(charges, keyOf, store.window, second(i), true)
	}
	if got[0] != nil || !got[1].Charge.ObserveOnly || got[2].Charge.ObserveOnly {
		t.Fatalf("got %+v", got)
	}
	w := store.window(keyOf(charges[1].Limit))
	w.Clone().Refund(second(0), time.Minute, oneCall)
	w.Refund(second(-5), time.Minute, oneCall)
	if used := w.Used(
		second(2),
		time.Minute,
	); used.IntPart() != 2 || !w.FreesAt(second(2), time.Minute).Equal(second(60)) ||
		!w.EmptyAt(second(2), time.Minute).Equal(second(61)) {
		t.Errorf("used %s until %s", used, w.FreesAt(second(2), time.Minute))
	}
}

func TestWhatSharesACounter(t *testing.T) {
	key := func(text, where string) string {
		at := strings.Split(where, ",")
		limits := rulesOf(t, text, "").Standing(ToolNamed(at[0], risk.Read)).Limits
		return limits[len(limits)-1].CounterKey(at[1], at[2], at[3])
	}
	const (
		own   = "tools: {a: {rate_limit: 1/minute}, b: {rate_limit: 1/minute}}"
		agent = "categories: {read: {rate_limit: {max: 1, window: 60, per: agent}}}"
		named = "tools: {a: {budget: {sum: args.x, max: 1, window: 60, counter: c}}, b: {budget: {sum: args.y, max: 2, window: 60, " +
			"counter: c}}}"
		origin = "a,server,agent,session"
	)
	for _, c := range []struct {
		first, second, where string
		shared               bool
	}{
		{own, "tools: {a: {rate_limit: [5/day, {max: 7, window: 60}]}}", origin, true},
		{own, "tools: {a: {rate_limit: 1/hour}}", origin, false},
		{own, own, "b,server,agent,session", false},
		{own, own, "a,other,agent,session", false},
		{own, own, "a,server,other,session", false},
		{own, own, "a,server,agent,", false},
		{agent, agent, "b,server,agent,other", true},
		{agent, agent, "a,server,other,session", false},
		{named, named, "b,other,other,other", true},
	} {
		if shared := key(c.first, origin) == key(c.second, c.where); shared != c.shared {
			t.Errorf("%s at %s: shared is %v", c.second, c.where, shared)
		}
	}
}

func TestDamagedCountersAreErrors(t *testing.T) {
	for _, data := range []string{"\x09", "\x01\x80", "\x01\x02", "\x01\x02\x01", "\x01\x02\x7e\x00", "\x01\x02\x04\x00\x04"} {
		if err := new(Window).UnmarshalBinary([]byte(data)); err == nil {
			t.Errorf("%q was read", data)
		}
	}
}

func TestWindowSpellings(t *testing.T) {
	for text, want := range map[string]time.Duration{
		"60": time.Minute, "10m": 10 * time.Minute, "1h30m": 90 * time.Minute, "Month": 30 * day, "2 weeks": 14 * day, "7d": 7 * day,
		"1.5": 1500 * time.Millisecond,
	} {
		got, err := ParseWindow(text)
		if again, _ := ParseWindow(FormatWindow(got)); err != nil || got != want || again != want {
			t.Errorf("%q: got %s, then %s, %v", text, got, again, err)
		}
	}
}

func BenchmarkAdmitAndMarshal(b *testing.B) {
	charges := rulesOf(b, "all_tools: {rate_limit: 1000000/minute}", "").Decide(Call{}).Charges
	store := counters{}
	now := second(0)
	stored := store.window(keyOf(charges[0].Limit))
	for name, marshal := range map[string]bool{"admit": false, "both": true} {
		b.Run(name, func(b *testing.B) {
			b.ReportAllocs()
			for b.Loop() {
				now = now.Add(10 * time.Millisecond)
				if Admit(charges, keyOf, store.window, now, true) != nil {
					b.Fatal("refused")
				}
				if marshal {
					_, err := stored.MarshalBinary()
					check(b, err)
				}
			}
		})
	}
}
