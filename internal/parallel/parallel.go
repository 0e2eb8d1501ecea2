// Package parallel shares out work that somebody is waiting for among the processors.
package parallel

import (
	"runtime"
	"sync"
	"sync/atomic"
)

// For calls work with each number below n, side by side, and returns when all have ended. A panic in
// any reaches the caller, so that it fails one request and not the process.
func For(n int, work func(i int)) {
	var (
		next    atomic.Int64
		cause   atomic.Pointer[any]
		workers sync.WaitGroup
	)
	drain := func() {
		defer func() {
			if r := recover(); r != nil {
				cause.CompareAndSwap(nil, &r)
			}
		}()
		for i := int(next.Add(1)) - 1; i < n; i = int(next.Add(1)) - 1 {
			work(i)
		}
	}
	for range min(n, runtime.GOMAXPROCS(0)) - 1 {
		workers.Go(drain)
	}
	drain()
	workers.Wait()
	if r := cause.Load(); r != nil {
		panic(*r)
	}
}

// Do runs functions side by side, as For does.
func Do(work ...func()) { For(len(work), func(i int) { work[i]() }) }
