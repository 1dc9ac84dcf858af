package main

import (
	"fmt"
	"os"
	"strings"
	"time"

	"toolgate/web/ops/proof"
)

type auditVerifyCmd struct {
	File      string `arg:"" help:"A JSON Lines export of the audit log or the admin log; - reads standard input."`
	PublicKey string `placeholder:"BASE64" help:"The key that it must be signed with, from the dashboard's Verify page."`
}

func (c *auditVerifyCmd) Run(out *console) error {
	export := out.In
	if c.File != "-" {
		file, err := os.Open(c.File)
		if err != nil {
			return err
		}
		defer func() { _ = file.Close() }() // it was only read
		export = file
	}
	verified, err := proof.Verify(export, strings.TrimSpace(c.PublicKey))
	if err != nil {
		return fmt.Errorf("%s: %w", c.File, err)
	}
	var report strings.Builder
	fmt.Fprintf(&report, "%s: ok, %d records of the %s log of %s, exported %s.\n", c.File, verified.Last-verified.First+1,
		verified.Chain, verified.TeamID, verified.Exported.Format(time.RFC3339))
	if verified.First > 1 {
		fmt.Fprintf(&report, "Retention removed the records before %d, and a signed checkpoint says so.\n", verified.First)
	}
	if verified.Signed >= verified.First {
		fmt.Fprintf(&report, "Checkpoints from before the export cover them through %d; none waited longer than %s for one.\n",
			verified.Signed, verified.LongestUnsigned.Round(time.Second))
	}
	if c.PublicKey == "" {
		fmt.Fprintf(
			&report,
			"It is signed with the key %s\nAnyone can sign with a key of their own, so compare that with the dashboard's, "+
				"or pass --public-key.\n",
			verified.PublicKey,
		)
	}
	_, err = fmt.Fprint(out.Out, report.String())
	return err
}
