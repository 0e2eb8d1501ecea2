package server

import (
	"bufio"
	"context"
	"net/http"
	"time"

	"github.com/pleat-gateway/pleat/api"
)

const (
	exportTimeout = time.Hour
	// exportStall is how long an export waits for a client that has stopped reading.
	exportStall  = 30 * time.Second
	exportBuffer = 64 << 10
)

// export is a reply that is made while it is sent.
type export func(http.ResponseWriter) error

func (e export) VisitExportTenantResponse(w http.ResponseWriter) error { return e(w) }

func (s *server) ExportTenant(ctx context.Context, _ api.ExportTenantRequestObject) (api.ExportTenantResponseObject, error) {
	return export(func(w http.ResponseWriter) error {
		// An export may outlast adminTimeout. A client that leaves ends it with the next write.
		ctx, cancel := context.WithTimeout(context.WithoutCancel(ctx), exportTimeout)
		defer cancel()
		stream := &exportStream{w: w}
		buffer := bufio.NewWriterSize(stream, exportBuffer)
		err := s.Tenants.Export(ctx, callerOf(ctx).Tenant, buffer)
		if err == nil {
			err = buffer.Flush()
		}
		if err != nil && stream.begun {
			s.Logger.WarnContext(ctx, "an export was cut short", "error", err)
			panic(http.ErrAbortHandler) // Half an export must not pass for a whole one.
		}
		return err
	}), nil
}

type exportStream struct {
	w     http.ResponseWriter
	begun bool
}

func (e *exportStream) Write(p []byte) (int, error) {
	if !e.begun {
		e.begun = true
		e.w.Header().Set("Content-Type", "application/x-ndjson")
	}
	if err := http.NewResponseController(e.w).SetWriteDeadline(time.Now().Add(exportStall)); err != nil {
		return 0, err
	}
	return e.w.Write(p)
}
