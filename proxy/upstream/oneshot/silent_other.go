//go:build !unix

package oneshot

import "time"

func (c *connection) silent() bool { return c.staysSilentFor(time.Millisecond) }
