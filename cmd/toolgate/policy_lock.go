package main

import (
	"cmp"
	"encoding/json"
	"errors"
	"fmt"
	"io/fs"
	"os"
	"os/exec"
	"path/filepath"
	"regexp"
	"strings"

	"toolgate/models"
)

// policyTarget names the policy that a file stands for.
type policyTarget struct {
	Server   string `json:"server,omitempty" placeholder:"SLUG" help:"The server. After the first push or pull, FILE.lock remembers it."`
	Name     string `json:"name,omitempty" help:"One of the server's named policies, instead of its default."`
	Baseline bool   `json:"baseline,omitempty" help:"The team's baseline, instead of a server's policy."`
}

func (t policyTarget) String() string {
	if t.Baseline {
		return "the baseline"
	}
	return t.Server + "/" + t.Name
}

// policyLock is FILE.lock: the version that the file last agreed with.
type policyLock struct {
	policyTarget
	PolicyID string `json:"policy_id"`
	Version  int64  `json:"version"`
	// Digest is of the file as it was then, which differs from the stored text if that was converted.
	Digest string `json:"digest"`
}

// policySync is what push and pull share.
type policySync struct {
	File   string       `arg:"" help:"The policy's file."`
	URL    string       `name:"url" env:"TOOLGATE_URL" default:"http://127.0.0.1:8080" help:"Toolgate's address."`
	APIKey string       `name:"api-key" env:"TOOLGATE_API_KEY" placeholder:"KEY" help:"An API key."`
	Target policyTarget `embed:""`

	lock    policyLock
	remote  *policyRemote
	history []remoteVersion // newest first
}

func (s *policySync) lockFile() string { return s.File + ".lock" }

// open reads the lock and the policy's history.
func (s *policySync) open() error {
	saved, err := os.ReadFile(s.lockFile())
	if err == nil {
		err = json.Unmarshal(saved, &s.lock)
	}
	if err != nil && !errors.Is(err, fs.ErrNotExist) {
		return fmt.Errorf("%s cannot be read; delete it to start over: %w", s.lockFile(), err)
	}
	s.Target = cmp.Or(s.Target, s.lock.policyTarget)
	switch target := &s.Target; {
	case s.File == "-":
		return errors.New("push and pull need a file, to keep its lock beside it")
	case target.Baseline == (target.Server != "") || target.Baseline && target.Name != "":
		return errors.New("give either --server, with --name for a named policy, or --baseline")
	case !target.Baseline:
		target.Name = cmp.Or(target.Name, models.DefaultPolicy)
	}
	s.remote, err = newPolicyRemote(s.URL, s.APIKey, s.Target)
	if err != nil {
		return err
	}
	s.history, err = s.remote.versions()
	return err
}

func (s *policySync) saveLock(agreed remoteVersion, content []byte) error {
	saved, err := json.MarshalIndent(policyLock{s.Target, agreed.PolicyID, agreed.Version, models.Digest(string(content))}, "", "  ")
	if err != nil {
		return err
	}
	return os.WriteFile(s.lockFile(), append(saved, '\n'), 0o644)
}

// base returns the newest version that the file is known to descend from, or 0: the
// lock's, or one that was pushed from a commit in the file's git history. The
// second saves a CI job from committing the lock.
func (s *policySync) base() int64 {
	var locked int64
	if len(s.history) > 0 && s.history[0].PolicyID == s.lock.PolicyID {
		locked = s.lock.Version
	}
	pushedFrom := regexp.MustCompile(`\(blob ([0-9a-f]{12})\)$`)
	committed := s.git("log", "--follow", "--format=", "--raw", "--no-abbrev")
	for _, version := range s.history {
		blob := pushedFrom.FindStringSubmatch(version.Note)
		if version.Version > locked && blob != nil && strings.Contains(committed, " "+blob[1]) {
			return version.Version
		}
	}
	return locked
}

// pushNote ends a version's note with the git id of the file's content, for base.
func (s *policySync) pushNote(note string) string {
	note = models.Storable(cmp.Or(note, "Pushed from "+filepath.Base(s.File)), 400)
	if blob := s.git("hash-object"); len(blob) >= 12 {
		note += " (blob " + blob[:12] + ")"
	}
	return note
}

// git returns "" where there is no git or no repository, and the lock alone counts.
func (s *policySync) git(arguments ...string) string {
	command := exec.Command("git", append(arguments, "--", filepath.Base(s.File))...)
	command.Dir = filepath.Dir(s.File)
	output, _ := command.Output()
	return string(output)
}
