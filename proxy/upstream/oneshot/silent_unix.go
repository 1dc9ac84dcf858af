//go:build unix

package oneshot

import (
	"errors"
	"syscall"
	"time"
)

// silent asks the socket, which answers at once.
func (c *connection) silent() bool {
	socket, isSocket := c.socket.(syscall.Conn)
	if !isSocket {
		return c.staysSilentFor(time.Millisecond)
	}
	raw, err := socket.SyscallConn()
	var readErr error
	return err == nil && (c.Conn == c.socket || c.staysSilentFor(-time.Second)) && raw.Read(func(descriptor uintptr) bool {
		var probe [1]byte
		_, readErr = syscall.Read(int(descriptor), probe[:])
		return true
	}) == nil && errors.Is(readErr, syscall.EAGAIN)
}
