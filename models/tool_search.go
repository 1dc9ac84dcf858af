package models

import (
	"fmt"
	"strings"

	"gorm.io/gorm"

	"toolgate/models/internal/sqldb"
	"toolgate/proxy/risk"
	"toolgate/proxy/wire"
)

// ToolFilter picks and orders a team's current tools. Empty fields match all.
type ToolFilter struct {
	ServerID string
	// Search is words that the name or the summary must each hold, in any case.
	Search   string
	Category risk.Category
	Risk     risk.Level
	Signal   string
	// Waiting picks the new, changed and reclassified ones, and Unsure those that the classifier wants a person to look at.
	Waiting, Unsure bool
	// Sort is a key of ToolSorts, or "" for each server's own order.
	Sort          string
	Offset, Limit int
}

// ToolSorts returns the orders that a ToolFilter can ask for.
func ToolSorts() map[string]string {
	var severity strings.Builder
	for i, category := range risk.Categories() {
		fmt.Fprintf(&severity, " WHEN '%s' THEN %d", category, i)
	}
	return map[string]string{"": "server_id, position, name", "name": "LOWER(name), id", "changed": "changed DESC, name, id",
		"risk": "CASE category" + severity.String() + " END DESC, LOWER(name), id"}
}

// likePattern makes the LIKE pattern of texts that hold this one. Use it with ESCAPE '\'.
func likePattern(text string) string {
	return "%" + strings.NewReplacer(`\`, `\\`, "%", `\%`, "_", `\_`).Replace(text) + "%"
}

// signalPattern matches an assessment with a signal. A quote within a tool's own text is escaped, so that text cannot pose as the key.
func signalPattern(name string) string { return likePattern(`"name":` + string(wire.String(name))) }

func (t *TeamStore) matchingTools(filter ToolFilter) *gorm.DB {
	query := scoped[Tool](t).Where("NOT gone")
	if filter.ServerID != "" {
		query = query.Where("server_id = ?", filter.ServerID)
	}
	const maxWords = 8
	words := strings.Fields(filter.Search)
	for _, word := range words[:min(len(words), maxWords)] {
		query = query.Where(`LOWER(name || ' ' || summary) LIKE LOWER(?) ESCAPE '\'`, likePattern(word))
	}
	if filter.Category != "" {
		query = query.Where("category = ?", filter.Category)
	}
	if filter.Risk != "" {
		categories := []risk.Category{""}
		for _, category := range risk.Categories() {
			if category.Level() == filter.Risk {
				categories = append(categories, category)
			}
		}
		query = query.Where("category IN ?", categories)
	}
	if filter.Signal != "" {
		query = query.Where(`assessment LIKE ? ESCAPE '\'`, signalPattern(filter.Signal))
	}
	if filter.Unsure {
		query = query.Where(`override_category = '' AND assessment LIKE ? ESCAPE '\'`, likePattern(`"needs_review":true`))
	}
	if filter.Waiting {
		query = query.Where("(review IN ? OR "+openProposal+")", []Review{NewTool, ChangedTool})
	}
	return query
}

// SearchTools returns one page of the matching tools, and how many match in all.
func (t *TeamStore) SearchTools(filter ToolFilter) ([]Tool, int, error) {
	total, err := sqldb.Count(t.matchingTools(filter))
	if err != nil {
		return nil, 0, err
	}
	tools, err := sqldb.All[Tool](t.matchingTools(filter).Order(ToolSorts()[filter.Sort]).Offset(filter.Offset).Limit(filter.Limit))
	return tools, int(total), err
}
