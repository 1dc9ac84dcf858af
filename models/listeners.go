package models

import "sync"

// listeners is a list that is only ever added to, and is safe for concurrent use.
type listeners[T any] struct {
	mu    sync.RWMutex
	items []T
}

func (l *listeners[T]) add(item T) {
	l.mu.Lock()
	defer l.mu.Unlock()
	l.items = append(l.items, item)
}

func (l *listeners[T]) list() []T {
	l.mu.RLock()
	defer l.mu.RUnlock()
	return l.items
}
