package audit

import (
	"archive/zip"
	"context"
	"fmt"
	"io"
	"time"

	"github.com/go-json-experiment/json"
	"github.com/go-json-experiment/json/jsontext"

	"toolgate/models"
	"toolgate/web/internal/core"
	"toolgate/web/ops/proof"
)

// Archive is a team's export while it is being written.
type Archive struct {
	files *zip.Writer
	now   time.Time
}

func (a Archive) add(name string, write func(io.Writer) error) error {
	file, err := a.files.CreateHeader(&zip.FileHeader{Name: name, Method: zip.Deflate, Modified: a.now})
	if err != nil {
		return fmt.Errorf("add file to archive: %w", err)
	}
	return write(file)
}

func (a Archive) addText(name, text string) error {
	return a.add(name, func(w io.Writer) error {
		_, err := io.WriteString(w, text)
		return err
	})
}

// AddJSON puts a value in the archive as a file.
func AddJSON[T any](archive Archive, name string, value T) error {
	return archive.add(name, func(w io.Writer) error {
		return json.MarshalWrite(w, value, jsontext.WithIndent("  "), jsontext.AllowInvalidUTF8(true), json.Deterministic(true))
	})
}

type exportedVersion struct {
	Author  string    `json:"author"`
	Note    string    `json:"note"`
	Created time.Time `json:"created"`
	Text    string    `json:"text"`
}

// ExportTeam prepares a ZIP of the team's policies and logs, after what describe
// adds of its settings. The request is noted in the admin log.
func (s *Service) ExportTeam(ctx context.Context, actor core.Actor, describe func(Archive) error) (Export, error) {
	err := core.Change(ctx, s.store, actor, models.ManageTeam, func(*models.TeamTx) (models.AdminEvent, error) {
		return models.AdminEvent{Action: "team.export", Subject: actor.Team.Slug}, nil
	})
	if err != nil {
		return Export{}, err
	}
	write := func(w io.Writer) error { return s.writeTeam(ctx, w, actor, describe) }
	return Export{FileName: s.exportName(actor, "team", "zip"), ContentType: "application/zip", Write: write}, nil
}

func (s *Service) writeTeam(ctx context.Context, w io.Writer, actor core.Actor, describe func(Archive) error) error {
	archive := Archive{files: zip.NewWriter(w), now: s.store.Now()}
	if err := describe(archive); err != nil {
		return err
	}
	if err := archivePolicies(archive, core.Read(ctx, s.store, actor)); err != nil {
		return err
	}
	for name, chain := range map[string]models.Chain{"audit.jsonl": models.CallChain, "admin-log.jsonl": models.AdminChain} {
		log := proof.Open(ctx, s.store, actor.Team.ID, chain)
		err := archive.add(name, func(w io.Writer) error { return log.WriteJSONLines(w, models.RecordFilter{}) })
		if err != nil {
			return fmt.Errorf("write %s: %w", name, err)
		}
	}
	return archive.files.Close()
}

func archivePolicies(archive Archive, store *models.TeamStore) error {
	policies, err := store.Policies()
	if err != nil {
		return fmt.Errorf("list policies: %w", err)
	}
	servers, err := store.Servers()
	if err != nil {
		return fmt.Errorf("list servers: %w", err)
	}
	slugs := map[string]string{}
	for _, server := range servers {
		slugs[server.ID] = server.Slug
	}
	for _, current := range policies {
		name := "policies/baseline.yaml"
		if current.ServerID != "" {
			name = fmt.Sprintf("policies/%s/%s.yaml", slugs[current.ServerID], current.Name)
		}
		if err := archive.addText(name, current.Text); err != nil {
			return fmt.Errorf("write %s: %w", name, err)
		}
	}
	return store.EachPolicyVersion(func(v models.PolicyVersion) error {
		name := fmt.Sprintf("policy-history/%s/%d.json", v.PolicyID, v.Version)
		return AddJSON(archive, name, exportedVersion{Author: v.Author, Note: v.Note, Created: v.Created.Time(), Text: v.Text})
	})
}
