package simulator

import "time"

const (
	shortTTL   = 5 * time.Minute
	maxMarkers = 4
	lookBack   = 20
)

// Usage counts tokens by the class in which they are billed.
type Usage struct {
	// Input is the prompt tokens that were neither read from the cache nor written to it.
	Input        int
	CacheRead    int
	CacheWrite5m int
	CacheWrite1h int
	Output       int
}

// Prompt is the size of the whole prompt.
func (u Usage) Prompt() int { return u.Input + u.CacheRead + u.CacheWrite5m + u.CacheWrite1h }

// Plus returns the sum of two usages.
func (u Usage) Plus(v Usage) Usage {
	return Usage{u.Input + v.Input, u.CacheRead + v.CacheRead, u.CacheWrite5m + v.CacheWrite5m,
		u.CacheWrite1h + v.CacheWrite1h, u.Output + v.Output}
}

// marker is a cache breakpoint after positions[at].
type marker struct {
	at  int
	ttl time.Duration
}

type cacheEntry struct {
	used time.Time
	ttl  time.Duration
}

// checkMarkers places the top-level marker and checks the count and order of all.
func (p *prompt) checkMarkers() *rejection {
	automatic, err := parseMarker(p.params.CacheControl)
	if err != nil {
		return invalid("%v", err)
	}
	if n := len(p.markers) + len(automatic); n > maxMarkers {
		return invalid("A maximum of %d blocks with cache_control may be provided. Found %d.", maxMarkers, n)
	}
	last := len(p.positions) - 1
	for last >= 0 && !p.positions[last].cacheable {
		last--
	}
	if automatic != nil && last >= 0 {
		if n := len(p.markers); n > 0 && p.markers[n-1].at == last && p.markers[n-1].ttl != automatic[0] {
			return invalid("cache_control: the top-level ttl differs from that of the last block")
		}
		p.markers = append(p.markers, marker{last, automatic[0]})
	}
	for i := 1; i < len(p.markers); i++ {
		if p.markers[i].ttl > p.markers[i-1].ttl {
			return invalid("a ttl='1h' cache_control block must not come after a ttl='5m' cache_control block.")
		}
	}
	return nil
}

// useCache reads and writes the cache for a prompt. The caller holds s.mu.
func (s *Simulator) useCache(p *prompt, now time.Time) Usage {
	var usage Usage
	var readTTL time.Duration
	for _, m := range p.markers {
		for i := m.at; i >= 0 && p.positions[m.at].step-p.positions[i].step < lookBack; i-- {
			if entry, ok := s.refresh(p.positions[i].key, now); ok {
				if p.positions[i].tokens > usage.CacheRead {
					usage.CacheRead, readTTL = p.positions[i].tokens, entry.ttl
				}
				break
			}
		}
	}
	cached := usage.CacheRead
	for _, m := range p.markers {
		at := p.positions[m.at]
		switch {
		case at.tokens < p.model.MinCache:
			continue
		case at.tokens <= usage.CacheRead:
			// Nothing is paid here, so the entry gets no longer a life than what was read.
			if _, ok := s.refresh(at.key, now); ok {
				continue
			}
			m.ttl = min(m.ttl, readTTL)
		case at.tokens == cached:
			continue // a second marker on one block
		case m.ttl == shortTTL:
			usage.CacheWrite5m += at.tokens - cached
		default:
			usage.CacheWrite1h += at.tokens - cached
		}
		cached = max(cached, at.tokens)
		s.cache.Add(at.key, cacheEntry{now, m.ttl})
	}
	usage.Input = p.tokens - cached
	return usage
}

// refresh restarts an entry's lifetime, if it is still alive.
func (s *Simulator) refresh(key uint64, now time.Time) (cacheEntry, bool) {
	entry, ok := s.cache.Get(key)
	if !ok || now.Sub(entry.used) >= entry.ttl {
		return entry, false
	}
	if now.After(entry.used) {
		s.cache.Add(key, cacheEntry{now, entry.ttl})
	}
	return entry, true
}
