package threads

import (
	"cmp"
	"context"
	"slices"
	"strings"
	"time"

	"github.com/pleat-gateway/pleat/internal/engine"
	"github.com/pleat-gateway/pleat/internal/store"
)

// gatherTime is how long puts gather before they are written, and so about how late other replicas see them.
const gatherTime = 200 * time.Millisecond

// writeUntil writes the queue until stop is closed. It logs an outage once, and its end.
func (a *Archive) writeUntil(stop <-chan struct{}) {
	logger, failing := a.store.logger, false
	for {
		if a.queue.size() == 0 {
			select {
			case <-stop:
				return
			case <-a.queue.filled:
			}
		}
		select {
		case <-stop:
			return
		case <-time.After(gatherTime):
		}
		err := a.Flush(context.Background())
		switch {
		case err != nil && !failing:
			logger.Warn("cannot write the archive; holding its messages to try again", "error", err)
		case err == nil && failing:
			logger.Info("writing the archive again")
		}
		if failing = err != nil; failing {
			continue
		}
		if refused := a.queue.takeRefused(); refused > 0 {
			logger.Warn("the archive's queue was full; later requests will fill the gaps", "count", refused)
		}
	}
}

// Flush writes as much as was queued when it was called, which is all of that unless puts keep
// coming. What it cannot write stays queued. ctx must carry no transaction.
func (a *Archive) Flush(ctx context.Context) error {
	for left := a.queue.size(); left > 0; {
		written, err := a.flushBatch(ctx)
		if err != nil || written == 0 {
			return describe("write the archive", err)
		}
		left -= written
	}
	return nil
}

func (a *Archive) flushBatch(ctx context.Context) (bytes int, err error) {
	ctx, cancel := context.WithTimeout(ctx, a.store.callTimeout)
	defer cancel()
	select {
	case a.flushing <- struct{}{}:
		defer func() { <-a.flushing }()
	case <-ctx.Done():
		return 0, ctx.Err()
	}
	batch := a.queue.next()
	if len(batch) == 0 {
		return 0, nil
	}
	slices.SortFunc(batch, func(x, y portion) int { return strings.Compare(x.from.thread, y.from.thread) })
	return sizeOf(batch), a.write(ctx, batch)
}

func sizeOf(batch []portion) (bytes int) {
	for _, part := range batch {
		bytes += part.bytes
	}
	return bytes
}

// write stores a batch. A portion that Postgres will never accept is dropped, lest it hold up the others.
func (a *Archive) write(ctx context.Context, batch []portion) error {
	written, err := a.store.queries.SaveArchive(ctx, a.saveParams(batch))
	code, refused := refusal(err)
	switch {
	case refused && len(batch) > 1:
		for one := range slices.Chunk(batch, 1) {
			if err := a.write(ctx, one); err != nil {
				return err
			}
		}
		return nil
	case refused:
		a.store.logger.Error("the database refused part of a thread's archive", "thread", batch[0].from.thread, "sqlstate", code)
	case err != nil:
		return err
	}
	for i, part := range batch {
		a.queue.done(part)
		if !slices.Contains(written, int32(i+1)) {
			fail(part.puts)
		}
	}
	return nil
}

func (a *Archive) saveParams(batch []portion) (p store.SaveArchiveParams) {
	var scratch []byte
	p.UnitData = make([]byte, 0, sizeOf(batch)*3/4) // most text compresses to less
	for i, part := range batch {
		k, place := part.from.key, int32(i+1)
		p.TenantIds = append(p.TenantIds, k.tenant.String())
		p.UserIds = append(p.UserIds, k.user.String())
		p.ThreadIds = append(p.ThreadIds, k.thread)
		// One put from before an erasure voids the portion; the next request brings the others again.
		p.Ticks = append(p.Ticks, slices.MinFunc(part.puts, func(x, y put) int { return cmp.Compare(x.tick, y.tick) }).tick)
		for _, u := range slices.SortedStableFunc(unitsOf(part.puts), func(x, y engine.Unit) int {
			return cmp.Or(x.Position-y.Position, cmp.Compare(x.Key, y.Key))
		}) {
			p.UnitPlaces = append(p.UnitPlaces, place)
			p.UnitPositions = append(p.UnitPositions, int32(u.Position))
			p.UnitKeys = append(p.UnitKeys, a.store.unitMask(k, u.Position).hide(u.Key))
			start := len(p.UnitData)
			p.UnitData = a.store.sealUnit(p.UnitData, k, u, &scratch)
			p.UnitStarts, p.UnitSizes = append(p.UnitStarts, int32(start)), append(p.UnitSizes, int32(len(p.UnitData)-start))
		}
		for _, last := range lastBranches(part.puts) {
			b := last.branch
			p.BranchPlaces = append(p.BranchPlaces, place)
			p.BranchTimes = append(p.BranchTimes, last.at)
			p.BranchTicks = append(p.BranchTicks, last.tick)
			p.BranchTips = append(p.BranchTips, a.store.unitMask(k, b.Steps).hide(b.Tip))
			p.BranchEnvelopes = append(p.BranchEnvelopes, a.store.unitMask(k, -1).hide(b.Envelope))
			p.BranchEpochs = append(p.BranchEpochs, int32(b.Epoch))
			p.BranchSteps = append(p.BranchSteps, int32(b.Steps))
			p.BranchAnswered = append(p.BranchAnswered, b.Answered)
			p.BranchParents = append(p.BranchParents, b.Parent)
		}
	}
	return p
}
