package engine

import (
	"bytes"
	"math"
	"sync"

	"github.com/hashicorp/golang-lru/v2/simplelru"
	"github.com/zeebo/xxh3"
)

const (
	// entryOverhead is about what an entry costs besides its log and its shape.
	entryOverhead = 1024
	maxGuesses    = 16_384
	// guessLength is how much of the first message tells conversations apart well enough.
	guessLength = 512
)

// cache holds the states of recent threads, bounded by bytes.
type cache struct {
	mu           sync.Mutex
	threads      *simplelru.LRU[Ref, cached]
	bytes, limit int64
	// guesses remembers which thread a body that began in some way belonged to, for clients whose
	// headers name none. A wrong guess only costs a full parse.
	guesses *simplelru.LRU[guess, string]
}

type cached struct {
	state
	bytes int64
}

type guess struct {
	Owner
	opening uint64
}

func newCache(limit int64) *cache {
	c := &cache{limit: limit}
	// NewLRU fails only for a size below 1.
	c.threads, _ = simplelru.NewLRU(math.MaxInt, func(_ Ref, old cached) { c.bytes -= old.bytes })
	c.guesses, _ = simplelru.NewLRU[guess, string](maxGuesses, nil)
	return c
}

// get returns the zero state for a thread that is not cached.
func (c *cache) get(ref Ref) state {
	c.mu.Lock()
	defer c.mu.Unlock()
	entry, _ := c.threads.Get(ref)
	return entry.state
}

func (c *cache) put(ref Ref, s state) {
	entry := cached{s, int64(entryOverhead + s.logBytes + s.shape.Size() + s.index.size())}
	c.mu.Lock()
	defer c.mu.Unlock()
	old, _ := c.threads.Peek(ref)
	c.threads.Add(ref, entry)
	for c.bytes += entry.bytes - old.bytes; c.bytes > c.limit; {
		c.threads.RemoveOldest()
	}
}

func (c *cache) forget(ref Ref) {
	c.mu.Lock()
	defer c.mu.Unlock()
	c.threads.Remove(ref)
}

func guessOf(owner Owner, body []byte) guess {
	_, rest, _ := bytes.Cut(body, []byte(`"messages"`))
	return guess{owner, xxh3.Hash(rest[:min(len(rest), guessLength)])}
}

func (c *cache) guessed(g guess) state {
	c.mu.Lock()
	thread, _ := c.guesses.Get(g)
	c.mu.Unlock()
	return c.get(Ref{g.Owner, thread})
}

func (c *cache) learn(g guess, thread string) {
	c.mu.Lock()
	defer c.mu.Unlock()
	c.guesses.Add(g, thread)
}
