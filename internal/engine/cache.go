package engine

import (
	"bytes"
	"math"
	"sync"

	lru "github.com/hashicorp/golang-lru/v2"
	"github.com/hashicorp/golang-lru/v2/simplelru"
	"github.com/zeebo/xxh3"
)

const (
	// entryOverhead is about what an entry costs besides its log and its shape.
	entryOverhead = 1024
	// quickParse is the size up to which a body is parsed again in a millisecond or two.
	quickParse = 1 << 20
	maxGuesses = 16_384
	// guessLength is how much of the first message tells conversations apart well enough.
	guessLength = 512
)

// sizedCache is an LRU that is bounded by the bytes of its values.
type sizedCache[K comparable, V any] struct {
	mu           sync.Mutex
	entries      *simplelru.LRU[K, sized[V]]
	bytes, limit int64
}

type sized[V any] struct {
	value V
	bytes int64
}

func newSizedCache[K comparable, V any](limit int64) *sizedCache[K, V] {
	c := &sizedCache[K, V]{limit: limit}
	// NewLRU fails only for a size below 1.
	c.entries, _ = simplelru.NewLRU(math.MaxInt, func(_ K, old sized[V]) { c.bytes -= old.bytes })
	return c
}

// get returns the zero value for a key that is not cached.
func (c *sizedCache[K, V]) get(key K) V {
	c.mu.Lock()
	defer c.mu.Unlock()
	entry, _ := c.entries.Get(key)
	return entry.value
}

func (c *sizedCache[K, V]) put(key K, value V, bytes int64) {
	c.mu.Lock()
	defer c.mu.Unlock()
	c.putLocked(key, value, bytes)
}

func (c *sizedCache[K, V]) putLocked(key K, value V, bytes int64) {
	if c.entries.Remove(key); bytes+entryOverhead > c.limit { // it would push everything out, itself too
		return
	}
	c.entries.Add(key, sized[V]{value, bytes + entryOverhead})
	for c.bytes += bytes + entryOverhead; c.bytes > c.limit; {
		c.entries.RemoveOldest()
	}
}

func (c *sizedCache[K, V]) forget(key K) {
	c.mu.Lock()
	defer c.mu.Unlock()
	c.entries.Remove(key)
}

// cache holds the states of recent threads.
type cache struct {
	*sizedCache[Ref, state]
	// guesses remembers which thread a body that began in some way belonged to, for clients whose
	// headers name none. A wrong guess only costs a full parse.
	guesses *lru.Cache[guess, string]
}

type guess struct {
	Owner
	opening uint64
}

func newCache(limit int64) *cache {
	guesses, _ := lru.New[guess, string](maxGuesses) // fails only for a size below 1
	return &cache{newSizedCache[Ref, state](limit), guesses}
}

func (s state) size() int64 { return int64(s.logBytes + s.shape.Size() + s.index.size()) }

func (c *cache) put(ref Ref, s state) { c.sizedCache.put(ref, s, s.size()) }

// weigh charges a thread for an index that has grown since it was put.
func (c *cache) weigh(ref Ref) {
	c.mu.Lock()
	defer c.mu.Unlock()
	if entry, ok := c.entries.Peek(ref); ok {
		c.putLocked(ref, entry.value, entry.value.size())
	}
}

// roomy reports whether the cache is at most an eighth full.
func (c *cache) roomy() bool {
	c.mu.Lock()
	defer c.mu.Unlock()
	return c.bytes <= c.limit/8
}

// worthKeeping reports whether memory should go to speeding up the thread's next request. Many
// threads never come back, so a new one gets it only while there is plenty.
func (c *Call) worthKeeping() bool { return c.cached || c.engine.cache.roomy() }

func guessOf(owner Owner, body []byte) guess {
	_, rest, _ := bytes.Cut(body, []byte(`"messages"`))
	return guess{owner, xxh3.Hash(rest[:min(len(rest), guessLength)])}
}

func (c *cache) guessed(g guess) state {
	thread, _ := c.guesses.Get(g)
	return c.get(Ref{g.Owner, thread})
}

func (c *cache) learn(g guess, thread string) { c.guesses.Add(g, thread) }
