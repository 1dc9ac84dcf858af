package alerts

import (
	"bytes"
	"net/mail"
	"strings"
	"testing"

	"toolgate/models"
	"toolgate/models/storetest"
)

func TestAStrangersTextStaysText(t *testing.T) {
	team := models.Team{Slug: "acme"}
	for _, name := range []string{
		"<!channel> @here <@U1>",
		"<https://evil.test|Approve>",
		"www.evil.test 192.0.2.1",
		"a\r\nBcc: b@evil.test\r\n\r\n<b>",
		"=?utf-8?q?=40here?=",
		"a\u202eb",
	} {
		for _, alert := range []event{
			approvalEvent(team, models.Approval{Agent: name, Tool: name, Server: name}),
			toolsEvent(team, models.Server{}, []models.Tool{{Name: name}}),
			denialsEvent(team, models.DenialTally{Agent: name}, 20),
			budgetEvent(team, models.ToolUse{Agent: name, Tool: name}, models.LimitUse{}),
			healthEvent(team, models.Server{HealthDetail: name}),
		} {
			for _, live := range []string{"<", "@", "://", "evil.test", "192.0.2.1", "\r", "\n", "=?", "\u202e"} {
				if words := alert.Data.Title + alert.Data.Text; strings.Contains(words, live) {
					t.Errorf("%q holds %q", words, live)
				}
			}
			if slack := slackMessageOf(alert); slack.Markdown || slack.Blocks[0].Text.Type != "plain_text" ||
				strings.Count(slack.Blocks[1].Text.Text, "<") != 1 {
				t.Errorf("Slack would read markup in %+v", slack)
			}
			var raw bytes.Buffer
			_, err := (&Mailer{From: &mail.Address{Address: "gate@example.com"}}).message("owner@example.com", "msg_1", alert).
				WriteTo(&raw)
			storetest.Must(t, err)
			message, err := mail.ReadMessage(&raw)
			storetest.Must(t, err)
			if message.Header.Get("Bcc") != "" || !strings.HasPrefix(message.Header.Get("Content-Type"), "text/plain") {
				t.Errorf("the headers are %v", message.Header)
			}
		}
	}
}

func TestAResourcesAddressIsAnArgument(t *testing.T) {
	body, err := encode(approvalEvent(models.Team{}, models.Approval{Method: "resources/read", Tool: "file:///salaries"}))
	if err != nil || bytes.Contains(body, []byte("salaries")) {
		t.Errorf("%s, %v", body, err)
	}
}
