package main

import (
	"errors"
	"fmt"
	"io/fs"
	"os"

	"toolgate/models"
	"toolgate/proxy/policy"
	"toolgate/proxy/policy/document"
	"toolgate/proxy/policy/textdiff"
)

type policyPullCmd struct {
	Sync  policySync `embed:""`
	Force bool       `help:"Replace the file, even if it has changes that were never pushed."`
}

func (c *policyPullCmd) Run(out *console) error {
	s := &c.Sync
	if err := s.open(); err != nil {
		return err
	}
	if len(s.history) == 0 {
		return errors.New("the team has no baseline yet")
	}
	live, err := s.remote.version(s.history[0].Version)
	if err != nil {
		return err
	}
	local, err := os.ReadFile(s.File)
	if err != nil && !errors.Is(err, fs.ErrNotExist) {
		return err
	}
	untouched := s.lock.PolicyID == live.PolicyID && s.lock.Digest == models.Digest(string(local))
	text := live.Text
	conflicts := 0
	switch {
	case c.Force || len(local) == 0 || string(local) == live.Text:
	case untouched && s.lock.Version == live.Version:
		text = string(local)
	case !untouched:
		if text, conflicts, err = c.merge(local, live); err != nil {
			return err
		}
	}
	if err := os.WriteFile(s.File, []byte(text), 0o644); err != nil {
		return err
	}
	agreed := text
	kept := ""
	if !untouched && text != live.Text {
		agreed = live.Text
		kept = ", with your own changes kept"
	}
	if err := s.saveLock(live, []byte(agreed)); err != nil {
		return err
	}
	if conflicts > 0 {
		return fmt.Errorf(
			"%s:%d: you and version %d changed the same lines; keep what you want between the <<<<<<< and >>>>>>> marks, then push",
			s.File,
			textdiff.ConflictLines(text)[0],
			live.Version,
		)
	}
	_, err = fmt.Fprintf(out.Out, "%s: version %d of %s, by %s%s\n", s.File, live.Version, s.Target, live.Author, kept)
	return err
}

func (c *policyPullCmd) merge(local []byte, live remoteVersion) (text string, conflicts int, err error) {
	s := &c.Sync
	number := s.base()
	if number == 0 {
		return "", 0, fmt.Errorf(
			"%s differs from %s and was never pulled from it; pull to another file, or replace it with --force",
			s.File,
			s.Target,
		)
	}
	base, err := s.remote.version(number)
	if err != nil {
		return "", 0, err
	}
	mine, err := document.Decode(local)
	if err != nil {
		return "", 0, fmt.Errorf("%s: %w", s.File, err)
	}
	text, conflicts = policy.Merge(base.Text, textdiff.Side{Label: s.File, Text: mine},
		textdiff.Side{Label: fmt.Sprintf("version %d, by %s", live.Version, live.Author), Text: live.Text})
	return text, conflicts, nil
}
