package connector

import "toolgate/models/background"

// brokeConnector completes "the server" and "its process" after a panic.
const brokeConnector = "was stopped after an internal error in its connector"

// guard runs background work for a child, and reports whether it finished. A panic is logged, and ends only that child.
func (c *child) guard(job string, work func()) (finished bool) {
	err := background.Catch(func() error {
		work()
		return nil
	})
	if err != nil {
		c.pool.Log.Printf("Internal error while %s: %v", job, err)
		c.pool.stopChild(c, brokeConnector)
	}
	return err == nil
}
