package billing

import (
	"bufio"
	"io"
	"log/slog"
	"os"
	"os/exec"
	"regexp"
	"testing"

	"github.com/stripe/stripe-go/v76"

	"toolgate/models"
	"toolgate/models/storetest"
)

const mockVariable = "TOOLGATE_TEST_STRIPE_MOCK"

var (
	must        = storetest.Must
	mockAddress = regexp.MustCompile(`Listening for HTTP at address: (\S+)`)
)

func startMock(t *testing.T) string {
	program := os.Getenv(mockVariable)
	if program == "" {
		storetest.Missing(t, "no stripe-mock: set "+mockVariable+" to the program")
	}
	cmd := exec.Command(program, "-http-addr", "127.0.0.1:0", "-https-addr", "127.0.0.1:0")
	output, err := cmd.StdoutPipe()
	must(t, err)
	must(t, cmd.Start())
	t.Cleanup(func() {
		_ = cmd.Process.Kill()
		_ = cmd.Wait()
	})
	for lines := bufio.NewScanner(output); lines.Scan(); {
		if match := mockAddress.FindStringSubmatch(lines.Text()); match != nil {
			go func() { _, _ = io.Copy(io.Discard, output) }()
			return "http://" + match[1]
		}
	}
	t.Fatal("stripe-mock ended without listening")
	return ""
}

// stripe-mock keeps no state, but checks each request against Stripe's own description of its API.
func TestEveryRequestHasAShapeThatStripeTakes(t *testing.T) {
	ctx := t.Context()
	store := storetest.Open(t, storetest.SQLite(t))
	plans := StandardPlans([]string{"price_team"}, []string{"price_business"})
	b := New(Settings{Key: "sk_test_mock", APIURL: startMock(t), Plans: plans}, store, slog.New(slog.DiscardHandler))
	team, _, err := store.CreateAccount(ctx, "owner@example.com", "", "Acme", "acme")
	must(t, err)
	returns := Returns{Done: "https://gate.example.com/done", Abandoned: "https://gate.example.com/back"}

	if _, err := b.customers.New(
		&stripe.CustomerParams{Params: stripe.Params{Extra: &stripe.ExtraValues{Values: map[string][]string{"misspelt": {"1"}}}}},
	); err == nil {
		t.Fatal("stripe-mock took an unknown parameter, so it proves nothing")
	}
	must(t, b.RefreshPrices(ctx))
	if b.Offers()[1].Price.Amount == 0 {
		t.Error("no amount was read from the price")
	}
	page := func(url string, err error) {
		t.Helper()
		must(t, err)
		if url == "" {
			t.Error("no URL was read from the session")
		}
	}
	page(b.openCheckout(ctx, team.ID, plans[1], returns))
	team, err = store.Team(ctx, team.ID).Info()
	must(t, err)
	page(b.Portal(ctx, team, returns))
	page(
		b.changePlan(
			ctx,
			team.Billing.Customer,
			&purchase{Subscription: &stripe.Subscription{ID: "sub_1"}, plan: "team", item: "si_1"},
			plans[2],
			returns,
		),
	)
	_, err = b.customerIsGone(ctx, models.Billing{Customer: team.Billing.Customer, Subscription: "sub_1"})
	must(t, err)
	must(t, b.Sync(ctx, team.ID))
	must(t, b.cancel(ctx, "sub_1", true))
	// The mock lists one checkout and one subscription, so this expires and cancels too.
	must(t, b.stopCharges(ctx, team.Billing))
}
