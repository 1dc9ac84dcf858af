// Package apikeys creates and revokes API keys, and finds the actor for one.
package apikeys

import "toolgate/models"

// Service runs the operations on API keys.
type Service struct {
	store *models.Store
}

// New returns a Service.
func New(store *models.Store) *Service {
	return &Service{store: store}
}
