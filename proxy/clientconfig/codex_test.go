package clientconfig

import (
	"slices"
	"strings"
	"testing"

	"toolgate/proxy/policy"
	"toolgate/proxy/risk"
	"toolgate/proxy/wire"
)

const codexEntry = "[mcp_servers.a]\ncommand='s'\n"

// The modes are those of requires_mcp_tool_approval_for_mode in Codex's codex-rs/core/src/mcp_tool_call.rs.
func TestCodexApprovalModes(t *testing.T) {
	const byDefault = "default_tools_approval_mode="
	const requires = "Its policy requires approval for "
	const rest = " The recommended rules decide for those."
	tools := []wire.Value{wire.Value(`{"name":"marked","annotations":{"readOnlyHint":true}}`), wire.Value(`{"name":"bare"}`)}
	for _, test := range []struct{ settings, held, notes string }{
		{byDefault + "'prompt'", "marked bare later", requires + "every tool."},
		{byDefault + "'prompt'\ntools.bare.approval_mode='approve'", "marked later", requires + "every tool except bare." + rest},
		{byDefault + "'prompt'\ntools.marked.approval_mode='writes'", "bare later", requires + "every tool except marked." + rest},
		{byDefault + "'writes'", "bare later", requires + "every tool except marked." + rest},
		{byDefault + "'writes'\ntools.marked.approval_mode='prompt'", "marked bare later", requires + "every tool."},
		{"tools.marked.approval_mode='writes'\ntools.bare.approval_mode='writes'", "bare", requires + "bare."},
		{byDefault + "'approve'\ntools.bare={approval_mode='approve',novel=1}", "",
			"Not carried over: default_tools_approval_mode, tools.bare.approval_mode, tools.bare.novel."},
	} {
		entry := mustParse(t, codexEntry+test.settings).Entries[0]
		access := entry.Access.Knowing(tools)
		held := slices.DeleteFunc([]string{"marked", "bare", "later"}, func(tool string) bool {
			return verdictOf(t, access, tool, risk.Read) == policy.Allow
		})
		notes := strings.Join(slices.Concat(access.Describe(), entry.Notes), " ")
		if strings.Join(held, " ") != test.held || notes != test.notes {
			t.Errorf("%s holds %v, with the notes %q", test.settings, held, notes)
		}
		if got := verdictOf(t, access, "bare", risk.Destructive); got != policy.RequireApproval {
			t.Errorf("%s gives a destructive tool %s", test.settings, got)
		}
	}
	blind := mustParse(t, codexEntry+byDefault+"'writes'").Entries[0].Access
	if verdictOf(t, blind, "marked", risk.Read) != policy.RequireApproval || !strings.Contains(blind.Describe()[1], "read-only") {
		t.Errorf("without the tools, the notes are %q", blind.Describe())
	}
}

func TestAServerThatAProfileChangesStaysInTheFile(t *testing.T) {
	for settings, disabled := range map[string]bool{"enabled=false": true, "disabled_tools=['x']": true, "args=['--other']": false} {
		for _, active := range []string{"profile='safe'\n", ""} {
			entry := mustParse(t, active+codexEntry+"[profiles.safe.mcp_servers.a]\n"+settings).Entries[0]
			if entry.Disabled != disabled || !strings.Contains(entry.Problem, `profile "safe"`) {
				t.Errorf("%s%s gave %+v", active, settings, entry)
			}
		}
	}
	entry := mustParse(t, codexEntry+"[profiles.safe]\nmodel='m'\nmcp_servers.b.enabled=false").Entries[0]
	if entry.Disabled || entry.Problem != "" {
		t.Errorf("another server's settings gave %+v", entry)
	}
}
