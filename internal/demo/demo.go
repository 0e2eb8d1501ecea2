// Package demo fills a throwaway gateway with two weeks of made-up work, in front of the simulator,
// and measures what folding did to the bill.
package demo

import (
	"context"
	"errors"
	"fmt"
	"io"
	"log/slog"
	"net"
	"net/http"
	"os"
	"time"

	"github.com/pleat-gateway/pleat/internal/gateway"
	"github.com/pleat-gateway/pleat/internal/secrets"
	"github.com/pleat-gateway/pleat/internal/store/embedded"
)

const (
	// simulatorURL is never dialled: the simulator is the gateway's transport.
	simulatorURL = "http://simulator.invalid"
	teamKey      = "sk-demo-team-key"
	closeTimeout = 10 * time.Second
	// stopGrace lets the console's last requests end. A connection counts as busy for a moment after its reply.
	stopGrace = 2 * time.Second
)

// Config describes a demo.
type Config struct {
	// Listener serves the gateway once the conversations have been played. Run closes it.
	Listener net.Listener
	// TempDir is where the demo makes its folder. Empty means the system's.
	TempDir string
	// Out gets the progress and the figures.
	Out io.Writer
	// Ready is called once, when the gateway is about to serve, with a token of its admin.
	Ready func(adminToken string)
}

// Run plays the conversations and then serves until ctx ends, which is no error at any point.
// It removes all that it stored before it returns.
func Run(ctx context.Context, config Config) (err error) {
	defer config.Listener.Close()
	dir, err := os.MkdirTemp(config.TempDir, "pleat-demo-")
	if err != nil {
		return err
	}
	defer func() { err = errors.Join(err, os.RemoveAll(dir)) }()

	fmt.Fprint(config.Out, introduction)
	logger := slog.New(plainHandler{slog.DiscardHandler, config.Out})
	postgres, err := embedded.StartDisposable(ctx, dir, logger)
	if err != nil {
		return unlessStopped(ctx, err)
	}
	defer func() { err = errors.Join(err, postgres.Close()) }()

	d := &demo{Config: config, gateway: gateway.Config{
		DataDir: dir, DatabaseURL: postgres.URL(), Secret: secrets.NewSecret(), UpstreamKey: teamKey,
		Logger: slog.New(slog.NewTextHandler(config.Out, &slog.HandlerOptions{Level: slog.LevelWarn})),
	}}
	d.gateway.Engine.Upstream = simulatorURL
	if err := d.fill(ctx, schedule()); err != nil {
		return unlessStopped(ctx, err)
	}
	d.gateway.Engine.Transport = newSimulator(time.Now)
	return unlessStopped(ctx, withGateway(ctx, d.gateway, func(g *gateway.Gateway) error {
		config.Ready(g.AdminToken)
		return g.Serve(ctx, config.Listener, stopGrace)
	}))
}

type demo struct {
	Config
	gateway gateway.Config
}

// fill plays the sessions through a gateway on the made-up clock, and prints what they cost.
func (d *demo) fill(ctx context.Context, sessions []session) error {
	through, direct := newWorld(), newWorld()
	books := newBooks(through)
	config := d.gateway
	config.Engine.Transport, config.Engine.Record, config.Engine.ReplayClock = books, books.record, true

	report := report{out: d.Out}
	err := withGateway(ctx, config, func(g *gateway.Gateway) error {
		listener, err := new(net.ListenConfig).Listen(ctx, "tcp", "127.0.0.1:0")
		if err != nil {
			return err
		}
		serving, stop := context.WithCancel(ctx)
		served := make(chan error, 1)
		go func() { served <- g.Serve(serving, listener, closeTimeout) }()
		transport := &http.Transport{}
		team, err := newTeam("http://"+listener.Addr().String(), g.AdminToken, transport)
		if err == nil {
			err = playAll(ctx, sessions, team, through, direct, &report)
		}
		transport.CloseIdleConnections()
		stop()
		return errors.Join(err, <-served)
	})
	if err != nil {
		return err
	}
	report.conclude()
	return books.backdate(ctx, config.DatabaseURL, config.Logger)
}

// withGateway opens a gateway for the length of use. All usage has been written when it returns.
func withGateway(ctx context.Context, config gateway.Config, use func(*gateway.Gateway) error) error {
	g, err := gateway.Open(ctx, config)
	if err != nil {
		return err
	}
	err = use(g)
	ctx, cancel := context.WithTimeout(context.WithoutCancel(ctx), closeTimeout)
	defer cancel()
	return errors.Join(err, g.Close(ctx))
}

// unlessStopped drops an error that comes of the user stopping the demo.
func unlessStopped(ctx context.Context, err error) error {
	select {
	case <-ctx.Done():
		return nil
	default:
		return err
	}
}

// plainHandler prints the message of each record but debugging ones, so that the user learns of a download.
type plainHandler struct {
	slog.Handler
	out io.Writer
}

func (plainHandler) Enabled(_ context.Context, level slog.Level) bool { return level >= slog.LevelInfo }

func (h plainHandler) Handle(_ context.Context, r slog.Record) error {
	_, err := fmt.Fprintf(h.out, "Postgres: %s\n", r.Message)
	return err
}
