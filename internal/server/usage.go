package server

import (
	"bytes"
	"context"
	"time"

	"github.com/pleat-gateway/pleat"
	"github.com/pleat-gateway/pleat/api"
	"github.com/pleat-gateway/pleat/internal/tenants"
	"github.com/pleat-gateway/pleat/internal/usage"
)

func (s *server) GetUsage(ctx context.Context, r api.GetUsageRequestObject) (api.GetUsageResponseObject, error) {
	p := r.Params
	page, err := pageQuery(p.Cursor, p.Limit)
	if err != nil {
		return nil, err
	}
	report, err := s.report(ctx, api.ExportUsageParams{
		By: p.By, Period: p.Period, From: p.From, To: p.To, User: p.User, Thread: p.Thread, Model: p.Model, Key: p.Key, Mode: p.Mode,
	}, page)
	reply := api.GetUsage200JSONResponse{
		By: report.By, To: report.Until.AddDate(0, 0, -1).Format(time.DateOnly),
		Rows: each(report.Rows, usageRowJSON), Total: usageRowJSON(report.Total), NextCursor: report.Next,
	}
	if !report.From.IsZero() {
		reply.From = report.From.Format(time.DateOnly)
	}
	return reply, err
}

func (s *server) ExportUsage(ctx context.Context, r api.ExportUsageRequestObject) (api.ExportUsageResponseObject, error) {
	report, err := s.report(ctx, r.Params, tenants.Query{})
	if err != nil {
		return nil, err
	}
	var body bytes.Buffer
	err = report.WriteCSV(&body)
	return api.ExportUsage200TextCsvResponse{Body: &body, ContentLength: int64(body.Len())}, err
}

func (s *server) ListCalls(ctx context.Context, r api.ListCallsRequestObject) (api.ListCallsResponseObject, error) {
	p := r.Params
	q, err := pageQuery(p.Cursor, p.Limit)
	if err != nil {
		return nil, err
	}
	filter, err := usageFilter(ctx, api.ExportUsageParams{
		Period: p.Period, From: p.From, To: p.To, User: p.User, Thread: p.Thread, Model: p.Model, Key: p.Key, Mode: p.Mode,
	})
	if err != nil {
		return nil, err
	}
	page, err := s.Usage.Calls(ctx, filter, valueOr(p.RequestID, ""), q)
	return api.ListCalls200JSONResponse{Calls: each(page.Items, callJSON), NextCursor: page.Next}, err
}

func (s *server) report(ctx context.Context, p api.ExportUsageParams, page tenants.Query) (usage.Report, error) {
	filter, err := usageFilter(ctx, p)
	if err != nil {
		return usage.Report{}, err
	}
	return s.Usage.Report(ctx, filter, valueOr(p.By, ""), page)
}

// usageFilter selects what was asked for, within the caller's reach.
func usageFilter(ctx context.Context, p api.ExportUsageParams) (usage.Filter, error) {
	caller := callerOf(ctx)
	span, err := usage.ParseSpan(valueOr(p.Period, ""), valueOr(p.From, ""), valueOr(p.To, ""), time.Now())
	return usage.Filter{
		Tenant: caller.Tenant, Only: reach(caller), Span: span, User: valueOr(p.User, ""), Thread: valueOr(p.Thread, ""),
		Model: valueOr(p.Model, ""), Key: valueOr(p.Key, ""), Mode: valueOr(p.Mode, ""),
	}, err
}

func tokenCountsJSON(t pleat.Tokens) api.TokenCounts {
	return api.TokenCounts{Input: t.Input, CacheRead: t.CacheRead, CacheWrite5M: t.CacheWrite5m, CacheWrite1H: t.CacheWrite1h, Output: t.Output}
}

func usageRowJSON(r usage.Row) api.UsageRow {
	return api.UsageRow{
		Group: r.Group, User: r.User, Label: r.Label, Calls: r.Calls, FailedCalls: r.Failed, EstimatedCalls: r.Estimated, UnpricedCalls: r.Unpriced,
		Tokens: tokenCountsJSON(r.Tokens), CacheHitRate: r.CacheHitRate(), Dollars: r.Dollars, Saved: r.Saved, WouldSave: r.WouldSave,
	}
}

func callJSON(c usage.Call) api.Call {
	var charges []api.Charge
	for _, item := range c.Charges {
		charges = append(charges, api.Charge{
			Kind: item.Kind, Model: item.Model, Tokens: tokenCountsJSON(item.Tokens), Factor: item.Factor,
			Requests: item.Requests, Dollars: item.Dollars, Unpriced: item.Unpriced,
		})
	}
	return api.Call{
		StartedAt: c.Started.UTC(), DurationMs: c.DurationMS, User: c.User, Thread: c.Thread, Purpose: c.Purpose,
		Key: c.Key, SharedKey: c.SharedKey, Model: c.Model, Mode: c.Mode, Status: c.Status, RequestID: c.RequestID,
		Tokens: tokenCountsJSON(c.Tokens), InputEstimated: c.InputEstimated, OutputEstimated: c.OutputEstimated,
		Price: c.Price, PriceKnown: c.PriceKnown, Dollars: c.Dollars, Saved: c.Saved, WouldSave: c.WouldSave, Note: c.Note, Charges: charges,
	}
}
