// Package simulator is a strict stand-in for the Anthropic Messages API. It
// checks a request's structure and thinking signatures, keeps a prompt cache,
// bills tokens by class and plays scripted replies and faults.
//
// It imports nothing else from this project, so that it is an independent check
// of the code that writes requests.
package simulator

import (
	"cmp"
	"net/http"
	"sync"
	"time"

	lru "github.com/hashicorp/golang-lru/v2"
	"github.com/hashicorp/golang-lru/v2/simplelru"
)

// Config describes the simulated API. The zero value accepts any key, serves
// DefaultModels and answers every valid request with a short text.
type Config struct {
	// Keys lists the API keys that exist. Empty accepts any key but a missing
	// one. Each key is an account, with its own cache and signatures.
	Keys []string
	// Models lists the models that exist. Nil means DefaultModels.
	Models []Model
	// BytesPerToken is the density of text. Zero means 2.4.
	BytesPerToken float64
	// Clock gives the time by which cache entries expire. Nil means time.Now.
	Clock func() time.Time
	// DateClock prefers the request's Date header to Clock.
	DateClock bool
	// Script answers the accepted requests for which no reply is queued. It is
	// called concurrently and must not modify the request.
	Script func(*Request) Reply
	// Conversation names the conversation that a request belongs to, for
	// Call.Extends. Nil means Request.Conversation.
	Conversation func(*Request) string
	// NoRecord keeps no calls, for long runs. The ledger is always kept.
	NoRecord bool
}

// Bounds on what a simulator remembers; past them the least recently used goes.
const (
	maxParsedBytes   = 64 << 20
	maxParsedEntries = 1 << 17
	maxCacheEntries  = 1 << 18
	maxConversations = 1 << 14
)

// Simulator is the simulated API: an http.Handler and an http.RoundTripper.
// It is safe for concurrent use.
type Simulator struct {
	config Config
	parser *parser
	tips   *lru.Cache[tipKey, tip]

	mu      sync.Mutex
	cache   *simplelru.LRU[uint64, cacheEntry]
	seq     int
	replies []Reply
	faults  map[Endpoint][]Fault
	calls   []Call
	changed chan struct{} // closed and replaced whenever calls changes
	ledger  map[Account]Usage
}

// New returns a simulator with an empty cache and ledger.
func New(config Config) *Simulator {
	if config.Models == nil {
		config.Models = DefaultModels()
	}
	if config.Clock == nil {
		config.Clock = time.Now
	}
	if config.Conversation == nil {
		config.Conversation = (*Request).Conversation
	}
	s := &Simulator{
		config:  config,
		parser:  newParser(cmp.Or(config.BytesPerToken, defaultBytesPerToken)),
		faults:  map[Endpoint][]Fault{},
		changed: make(chan struct{}),
		ledger:  map[Account]Usage{},
	}
	// The constructors fail only for a size below one.
	s.tips, _ = lru.New[tipKey, tip](maxConversations)
	s.cache, _ = simplelru.NewLRU[uint64, cacheEntry](maxCacheEntries, nil)
	return s
}

// Queue adds replies for the next accepted requests, one each. They go before
// Config.Script; a rejected request uses none.
func (s *Simulator) Queue(replies ...Reply) {
	s.mu.Lock()
	defer s.mu.Unlock()
	s.replies = append(s.replies, replies...)
}

// Inject adds faults for the next authenticated calls of an endpoint, one each.
// The zero Fault lets a call through.
func (s *Simulator) Inject(endpoint Endpoint, faults ...Fault) {
	s.mu.Lock()
	defer s.mu.Unlock()
	s.faults[endpoint] = append(s.faults[endpoint], faults...)
}

func (s *Simulator) nextFault(endpoint Endpoint) Fault {
	s.mu.Lock()
	defer s.mu.Unlock()
	queue := s.faults[endpoint]
	if len(queue) == 0 {
		return Fault{}
	}
	s.faults[endpoint] = queue[1:]
	return queue[0]
}

func (s *Simulator) queuedReply() (Reply, bool) {
	s.mu.Lock()
	defer s.mu.Unlock()
	if len(s.replies) == 0 {
		return Reply{}, false
	}
	reply := s.replies[0]
	s.replies = s.replies[1:]
	return reply, true
}

func (s *Simulator) nextReply(req *Request) Reply {
	if reply, ok := s.queuedReply(); ok {
		return reply
	}
	if s.config.Script != nil {
		return s.config.Script(req)
	}
	if present(req.params.Compaction) {
		return Say(Compaction("A summary of the conversation so far."))
	}
	return Say(Text("OK."))
}

func (s *Simulator) now(header http.Header) time.Time {
	if s.config.DateClock {
		if date, err := http.ParseTime(header.Get("Date")); err == nil {
			return date
		}
	}
	return s.config.Clock()
}
