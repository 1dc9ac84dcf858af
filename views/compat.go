package views

import (
	"github.com/a-h/templ"

	"toolgate/models"
)

// WaysIn is the released name of [SignInOptions].
type WaysIn = SignInOptions

// SightingField is the released name of [ReviewedToolField].
const SightingField = ReviewedToolField

// RecordPage is the released form of [RecordDetailPage].
func RecordPage(record models.Record, tool models.Tool, around []models.Record) templ.Component {
	return RecordDetailPage(RecordDetail{Record: record, Tool: tool, Around: around})
}

// AdminLogPage is the released form of [FilteredAdminLogPage].
func AdminLogPage(events []models.AdminEvent) templ.Component {
	return FilteredAdminLogPage(AdminLog{Events: events})
}
