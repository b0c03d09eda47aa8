package remote

import (
	"maps"
	"sync"
	"time"
)

// sharedLifetime is how long newly opened tables share a client, with its connections
// and credentials, before the configuration files are read again.
const sharedLifetime = 5 * time.Minute

// Shared holds what is costly to make, for all the tables of the process. The zero value is ready.
type Shared[K comparable, V any] struct {
	mu     sync.Mutex
	values map[K]sharedValue[V]
}

type sharedValue[V any] struct {
	value V
	made  time.Time
}

// Get returns the value for key, which it builds if there is no recent one.
func (s *Shared[K, V]) Get(key K, build func() (V, error)) (V, error) {
	s.mu.Lock()
	defer s.mu.Unlock()
	maps.DeleteFunc(s.values, func(_ K, v sharedValue[V]) bool { return time.Since(v.made) > sharedLifetime })
	if v, ok := s.values[key]; ok {
		return v.value, nil
	}
	value, err := build()
	if err != nil {
		return value, err
	}
	if s.values == nil {
		s.values = map[K]sharedValue[V]{}
	}
	s.values[key] = sharedValue[V]{value, time.Now()}
	return value, nil
}
