package main

// copyOwner has nothing to do where a file takes its folder's permissions.
func copyOwner(_, _ string) error { return nil }
