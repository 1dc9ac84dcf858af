package alerts

import "strings"

type (
	slackMessage struct {
		// Text is for notifications.
		Text        string       `json:"text"`
		Markdown    bool         `json:"mrkdwn"`
		UnfurlLinks bool         `json:"unfurl_links"`
		Blocks      []slackBlock `json:"blocks"`
	}
	slackBlock struct {
		Type string    `json:"type"`
		Text slackText `json:"text"`
	}
	slackText struct {
		Type  string `json:"type"`
		Text  string `json:"text"`
		Emoji *bool  `json:"emoji,omitempty"`
	}
)

// slackMessageOf keeps the event's words in plain_text blocks, where Slack reads no
// markup. The one block that is markup holds only Toolgate's link.
func slackMessageOf(alert event) slackMessage {
	escape := strings.NewReplacer("&", "&amp;", "<", "&lt;", ">", "&gt;", "|", "¦").Replace
	plain := func(text string) slackBlock {
		return slackBlock{"section", slackText{"plain_text", escape(text), new(false)}}
	}
	return slackMessage{Text: escape(alert.Data.Title), Blocks: []slackBlock{
		plain(alert.Data.Title + "\n" + alert.Data.Text),
		{"section", slackText{Type: "mrkdwn", Text: "<" + escape(alert.Data.URL) + "|Open " + alert.Data.Team + " in Toolgate>"}},
	}}
}
