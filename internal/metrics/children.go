package metrics

import (
	"maps"
	"sync"
	"sync/atomic"
)

// children resolves the series for a set of labels once. Later look-ups take no lock and allocate
// nothing. The keys must come from a small set, since each new one copies the map.
type children[K comparable, V any] struct {
	resolve func(K) V
	known   atomic.Pointer[map[K]V]
	adding  sync.Mutex
}

func newChildren[K comparable, V any](resolve func(K) V) *children[K, V] {
	c := &children[K, V]{resolve: resolve}
	c.known.Store(&map[K]V{})
	return c
}

func (c *children[K, V]) of(key K) V {
	if v, ok := (*c.known.Load())[key]; ok {
		return v
	}
	c.adding.Lock()
	defer c.adding.Unlock()
	known := maps.Clone(*c.known.Load())
	known[key] = c.resolve(key)
	c.known.Store(&known)
	return known[key]
}
