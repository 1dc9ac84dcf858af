package proof

import (
	"bufio"
	"bytes"
	"encoding/base64"
	"errors"
	"fmt"
	"io"
	"strconv"
	"time"

	"github.com/go-json-experiment/json"
	"golang.org/x/text/encoding/unicode"
	"golang.org/x/text/transform"

	"toolgate/models"
	"toolgate/proxy/wire"
)

const maxLineBytes = 256 << 20

// Verified is what a whole export proved.
type Verified struct {
	Report
	TeamID    string
	Chain     models.Chain
	PublicKey string
	Exported  time.Time
}

type exportReader struct {
	checker
	lines    *bufio.Scanner
	number   int
	outcomes outcomes
}

// Verify checks a JSON Lines export, in constant memory. Without a publicKey it
// takes the one that the file names. A chain that is broken returns a *Break.
func Verify(export io.Reader, publicKey string) (Verified, error) {
	// PowerShell's redirection saves a download as UTF-16.
	r := &exportReader{lines: bufio.NewScanner(transform.NewReader(export, unicode.BOMOverride(transform.Nop))), outcomes: newOutcomes()}
	r.lines.Buffer(nil, maxLineBytes)
	header, err := r.readHeader(publicKey)
	if err != nil {
		return Verified{}, err
	}
	end, err := r.readChain()
	if readErr := r.lines.Err(); readErr != nil {
		err = fmt.Errorf("line %d: %w", r.number+1, readErr)
	}
	return Verified{r.Report, header.TeamID, header.Chain, header.PublicKey, end.Time.Time()}, err
}

// next returns the next line that is not blank, or nil.
func (r *exportReader) next() []byte {
	for r.lines.Scan() {
		r.number++
		if len(bytes.TrimSpace(r.lines.Bytes())) > 0 {
			return r.lines.Bytes()
		}
	}
	return nil
}

func (r *exportReader) readHeader(publicKey string) (header headerLine, err error) {
	first := r.next()
	switch err := json.Unmarshal(first, &header); {
	case r.lines.Err() != nil:
		return header, r.lines.Err()
	case bytes.HasPrefix(first, []byte("seq,")):
		return header, errors.New("this is a CSV export, which cannot be verified; export JSON Lines")
	case string(bytes.TrimSpace(first)) == "{":
		return header, errors.New("this file is indented, and an export has one object a line; jq -c restores that")
	case err != nil || header.Format == "":
		return header, errors.New("this is not a JSON Lines export of Toolgate's, or its first line is missing")
	case header.Format != format:
		return header, fmt.Errorf("the export has the format %.40q, which needs a newer toolgate", header.Format)
	case json.Unmarshal(first, &header, json.RejectUnknownMembers(true)) != nil:
		return header, errors.New("the first line was changed: it has a field that Toolgate does not write")
	case header.Filtered:
		return header, errors.New("this export was filtered, so it is not a complete chain; export without filters to verify")
	case publicKey != "" && publicKey != header.PublicKey:
		return header, fmt.Errorf("the export is signed with the key %.60q, not with the one given", header.PublicKey)
	}
	r.teamID = header.TeamID
	r.chain = header.Chain
	r.First = 1
	if r.key, err = base64.StdEncoding.DecodeString(header.PublicKey); err != nil {
		return header, errors.New("the public key in the first line is not Base64")
	}
	return header, nil
}

func (r *exportReader) readChain() (end models.Checkpoint, err error) {
	for line := r.next(); line != nil; line = r.next() {
		var point checkpointLine
		switch {
		case end.Kind == models.End:
			return end, broken(r.Last+1, "line %d was added after the end of the export", r.number)
		case wire.AsObject(line).Get("checkpoint") == nil:
			err = r.readEntry(line)
		case json.Unmarshal(line, &point, json.RejectUnknownMembers(true)) != nil:
			err = broken(r.Last+1, "the checkpoint on line %d cannot be read", r.number)
		case point.Checkpoint.Kind == models.Pruned && r.Last == 0:
			err = r.start(point.Checkpoint)
		default:
			end = point.Checkpoint
			err = r.checkCheckpoint(point.Checkpoint)
		}
		if found, ok := errors.AsType[*Break](err); ok && found.Seq == r.Last+1 &&
			found.Message == fmt.Sprintf("record %d was removed", found.Seq) {
			err = r.removedOrMoved(found)
		}
		if err != nil {
			return end, err
		}
	}
	switch {
	case end.Kind != models.End:
		return end, broken(r.Last+1, "the export has no signed end: it was cut short, and any records from %d on were removed", r.Last+1)
	case end.Outcomes != r.outcomes.digest():
		return end, broken(r.First, "every decision is intact, but an outcome was changed after the export was made; "+
			"outcomes are outside the chain, so it cannot say which")
	}
	return end, nil
}

func (r *exportReader) readEntry(line []byte) error {
	unreadable := broken(r.Last+1, "record %d was changed: line %d cannot be read as a record", r.Last+1, r.number)
	if r.chain == models.AdminChain {
		var read eventLine
		if json.Unmarshal(line, &read, json.RejectUnknownMembers(true)) != nil || finerThanHashed(read.Time) {
			return unreadable
		}
		return r.checkLink(eventLink(new(read.event())), read.Previous)
	}
	var read recordLine
	if json.Unmarshal(line, &read, json.RejectUnknownMembers(true)) != nil || finerThanHashed(read.Time) {
		return unreadable
	}
	record := read.Record()
	r.outcomes.add(&record)
	return r.checkLink(recordLink(&record), read.Previous)
}

// finerThanHashed reports whether a time has digits beyond the microseconds that a hash covers.
func finerThanHashed(at time.Time) bool { return !at.Truncate(time.Microsecond).Equal(at) }

// removedOrMoved looks for a missing record in the rest of the file.
func (r *exportReader) removedOrMoved(missing *Break) error {
	wanted := strconv.FormatInt(missing.Seq, 10)
	for line := r.next(); line != nil; line = r.next() {
		if string(wire.AsObject(line).Get("seq")) == wanted {
			return broken(missing.Seq, "record %d was reordered: it is on line %d, after later ones", missing.Seq, r.number)
		}
	}
	return missing
}
