package main

// storeCommands are the operator's commands for an install's data.
type storeCommands struct{}
