package risk_test

import (
	"testing"

	"toolgate/proxy/risk"
)

func TestAStatedConsequenceOutweighsAMildVerb(t *testing.T) {
	for _, c := range []example{
		{risk.Financial, tool("create_instance", "Create a GPU instance. Your account will be billed for the first month.", "")},
		{risk.Financial, tool("add_credits", "Add credits using the saved payment method.", "")},
		{risk.Financial, tool("confirm_checkout", "Confirm a checkout.", "")},
		{risk.Financial, tool("run_payroll", "Run payroll for this month.", "")},
		{risk.Destructive, tool("deactivate_user", "Deactivate a user. This is irreversible.", "")},
		{risk.Destructive, tool("anonymize_customer", "Irreversibly anonymize a customer's data.", "")},
		{risk.Destructive, tool("format_disk", "Format a disk.", "")},
		{risk.Destructive, tool("restore_router", "Restore the router to factory settings.", "")},
		{risk.Destructive, tool("offboard", "Offboards a person: their files are permanently removed.", "")},
		{risk.Financial, tool("outgoing", "Initiate a wire to a beneficiary.", "")},
		{risk.Read, tool("compare_config", "Compare the configuration to factory defaults.", "")},
		{risk.Read, tool("format_date", "Format a date.", "")},
		{risk.Read, tool("list_plans", "List the plans. On an upgrade your card will be charged, which cannot be undone.", "")},
		{risk.Write, tool("update_card", "Update a card's label. No card will be charged.", "")},
		{risk.Write, tool("create_bucket", "Create a bucket. The choice of region is irreversible.", "")},
	} {
		if got := risk.Classify(c.def); got.Category != c.want {
			t.Errorf("%s is %s by %q, want %s", c.def.Name, got.Category, got.Evidence, c.want)
		}
	}
}

func TestReadingTheEnvironmentIsReadingSecrets(t *testing.T) {
	got := risk.Classify(tool("dump_settings", "Returns all environment variables.", ""))
	if !got.Has(risk.SignalCredentials) || !got.Has(risk.SignalPrivateData) {
		t.Errorf("its signals are %v", got.SignalNames())
	}
}
