package main

import (
	"os"
	"path/filepath"
	"regexp"
	"slices"
	"strings"
	"testing"
)

var (
	codeBlock    = regexp.MustCompile("(?s)```.*?```")
	markdownLink = regexp.MustCompile(`\]\(([^)\s]+)\)`)
	heading      = regexp.MustCompile(`(?m)^#+ (.+)$`)
	notInAnchor  = regexp.MustCompile(`[^\pL\pN _-]`)
)

// found lists a pattern's first group wherever it matches in a page, outside its code.
func found(t *testing.T, pattern *regexp.Regexp, page string) (texts []string) {
	text, err := os.ReadFile(page)
	must(t, err)
	for _, match := range pattern.FindAllSubmatch(codeBlock.ReplaceAll(text, nil), -1) {
		texts = append(texts, string(match[1]))
	}
	return texts
}

func hasAnchor(t *testing.T, page, anchor string) bool {
	return slices.ContainsFunc(found(t, heading, page), func(title string) bool {
		return strings.ReplaceAll(notInAnchor.ReplaceAllString(strings.ToLower(title), ""), " ", "-") == anchor
	})
}

func TestTheManualsLinksLeadSomewhereAndTheREADMEListsEveryPage(t *testing.T) {
	const readme = "../../README.md"
	pages, err := filepath.Glob("../../docs/*.md")
	must(t, err)
	if len(pages) == 0 {
		t.Fatal("there are no pages")
	}
	for _, page := range pages {
		if !slices.Contains(found(t, markdownLink, readme), "docs/"+filepath.Base(page)) {
			t.Errorf("the README does not list %s", page)
		}
	}
	for _, page := range append(pages, readme) {
		for _, link := range found(t, markdownLink, page) {
			if strings.Contains(link, "://") {
				continue
			}
			file, anchor, _ := strings.Cut(link, "#")
			target := page
			if file != "" {
				target = filepath.Join(filepath.Dir(page), file)
			}
			if _, err := os.Stat(target); err != nil || (anchor != "" && !hasAnchor(t, target, anchor)) {
				t.Errorf("%s links to %s, which is not there", page, link)
			}
		}
	}
}
