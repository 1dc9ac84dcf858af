package upstream

import (
	"fmt"
	"net/http"
	"strconv"
)

// turnedAway describes a status that says nothing about whether a server speaks MCP, or returns nil for any other.
func turnedAway(status int, header http.Header) *Failure {
	var what string
	switch status {
	case http.StatusTooManyRequests:
		what = "is limiting requests (HTTP 429); try again " + retryAdvice(header)
	case http.StatusPaymentRequired:
		what = "asks for payment (HTTP 402); check the account's plan or credit there"
	case http.StatusRequestTimeout:
		what = "gave up waiting for the request (HTTP 408); try again " + retryAdvice(header)
	case http.StatusRequestEntityTooLarge:
		what = "refused the request as too large (HTTP 413)"
	case http.StatusUnavailableForLegalReasons:
		what = "is blocked for legal reasons (HTTP 451)"
	default:
		return nil
	}
	return &Failure{Cause: TurnedAway, Status: status, What: what}
}

func retryAdvice(header http.Header) string {
	if seconds, err := strconv.ParseUint(header.Get("Retry-After"), 10, 20); err == nil && seconds > 0 {
		return fmt.Sprintf("in %d s", seconds)
	}
	if at, err := http.ParseTime(header.Get("Retry-After")); err == nil {
		return "after " + at.UTC().Format("Jan 2, 15:04 MST")
	}
	return "later"
}
