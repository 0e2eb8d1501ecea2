package main

import (
	"runtime"
	"runtime/debug"
	"runtime/metrics"
)

// Go lets a heap double between collections, which would double every bound on memory. The gateway's
// does so only up to roomyHeap, and from there grows by an eighth. It may always grow by leastHeadroom.
//
// A new pace takes hold some time after a collection, and until then a growing heap goes on at the
// old one. So twice roomyHeap must fit the memory that the defaults are sized for.
const (
	roomyHeap         = 180 << 20
	leastHeadroom     = 40 << 20
	mostGrowthPercent = 400
)

// growthPercent returns how much a heap with this much live data may grow until the next collection.
func growthPercent(live int64) int {
	headroom := max(leastHeadroom, live/8, min(live, roomyHeap-live))
	return int(min(100*headroom/max(live, 1), mostGrowthPercent))
}

// paceCollector sets the heap's growth, which was last set to percent, and does so again after each collection.
func paceCollector(percent int) {
	live := []metrics.Sample{{Name: "/gc/heap/live:bytes"}}
	metrics.Read(live)
	next := growthPercent(int64(live[0].Value.Uint64()))
	if next != percent {
		debug.SetGCPercent(next)
	}
	runtime.AddCleanup(new(*byte), paceCollector, next)
}
