package alerts

import (
	"regexp"
	"strings"

	"github.com/go-json-experiment/json"
)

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

// slackErrorCode matches only what cannot be a URL or a part of its secret.
var slackErrorCode = regexp.MustCompile(`^[a-z_]{1,40}$`)

// checkSlackAnswer finds a failure inside a 200. An incoming webhook's plain "ok" is not JSON, and passes.
func checkSlackAnswer(body []byte) error {
	var answer struct {
		OK    *bool  `json:"ok"`
		Error string `json:"error"`
	}
	failed := json.Unmarshal(body, &answer) == nil && answer.OK != nil && !*answer.OK
	switch {
	case !failed:
		return nil
	case slackErrorCode.MatchString(answer.Error):
		return &failure{why: "Slack did not take the message (" + answer.Error + ")."}
	}
	return &failure{why: "Slack did not take the message."}
}
