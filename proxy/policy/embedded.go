package policy

import (
	_ "embed"
	"strings"
)

var (
	//go:embed recommended.yaml
	recommended string
	//go:embed schema.json
	schema string
	//go:embed recipes/github.yaml
	githubRecipe string
	//go:embed recipes/stripe.yaml
	stripeRecipe string
	//go:embed recipes/sql.yaml
	sqlRecipe string
	//go:embed recipes/filesystem.yaml
	filesystemRecipe string
)

// Recommended returns the policy that a newly registered server starts with.
func Recommended() string { return recommended }

// Schema returns a JSON Schema of the language, for editors. It describes the
// usual spellings; Load accepts more, and checks more.
func Schema() []byte { return []byte(schema) }

// Recipe is a tested policy to start from. Its Text opens with what it does not cover.
type Recipe struct{ Name, Title, Summary, Text string }

// Recipes lists the recipes.
func Recipes() []Recipe {
	return []Recipe{
		{"github", "GitHub", "Work on branches. Merges, workflow files and new public content wait for a person.", githubRecipe},
		{"stripe", "Stripe", "Small refunds within a daily budget. Larger ones and billing changes wait for a person.", stripeRecipe},
		{"sql", "SQL database", "Browse the schema and run read queries. Any other SQL waits for a person.", sqlRecipe},
		{"filesystem", "Filesystem", "Read and write inside one folder, away from its secrets and Git's own files.", filesystemRecipe},
	}
}

// Gaps lists what the recipe says that it does not cover.
func (r Recipe) Gaps() (gaps []string) {
	_, list, _ := strings.Cut(r.Text, "# Gaps:\n")
	for line := range strings.Lines(list) {
		text, isComment := strings.CutPrefix(strings.TrimSpace(line), "# ")
		gap, starts := strings.CutPrefix(text, "- ")
		if !isComment {
			break
		}
		if starts || len(gaps) == 0 {
			gaps = append(gaps, gap)
		} else {
			gaps[len(gaps)-1] += " " + strings.TrimSpace(text)
		}
	}
	return gaps
}
