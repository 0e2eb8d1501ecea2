package main

import (
	"context"
	"errors"
	"fmt"
	"io"
	"net"
	"os"
	"os/signal"
	"syscall"
	"time"

	"github.com/spf13/cobra"

	"github.com/pleat-gateway/pleat/internal/cli"
	"github.com/pleat-gateway/pleat/internal/egress"
	"github.com/pleat-gateway/pleat/internal/gateway"
	"github.com/pleat-gateway/pleat/internal/tenants"
)

const (
	// closeTimeout bounds the last writes to the database.
	closeTimeout = 10 * time.Second
	// maxMB keeps a size in bytes from overflowing.
	maxMB = 1 << 20
)

type serveOptions struct {
	listen, upstream, dataDir, databaseURL string
	pricesFile                             string
	allowHosts                             []string
	replayClock                            bool
	cacheMB, maxBodyMB, bodyMemoryMB       int64
	stall                                  time.Duration
	shutdownDelay, shutdownTimeout         time.Duration
	log                                    logOptions
	signIn                                 signInOptions
}

func newServe(env environment) *cobra.Command {
	var o serveOptions
	cmd := &cobra.Command{
		Use:   "serve",
		Short: "Run the gateway",
		Long: `Run the gateway. The first start creates a tenant and its admin, whose token goes to
admin.token in the data folder.

Every flag has a variable: --data-dir is GATEWAY_DATA_DIR, and so on. Secrets have no flag.
Give each in its variable, or name a file in the same variable with _FILE added:

  GATEWAY_UPSTREAM_KEY   the team's Anthropic API key
  GATEWAY_SECRET         32 characters or more; required with --database-url`,
		Args: cobra.NoArgs,
		RunE: func(cmd *cobra.Command, _ []string) error { return o.run(cmd, env) },
	}
	flags := cmd.Flags()
	flags.StringVar(&o.listen, "listen", cli.DefaultListen, "address to serve on; a port alone means loopback")
	flags.StringVar(&o.upstream, "upstream", "https://api.anthropic.com", "base URL of the Messages API")
	flags.StringVar(&o.dataDir, "data-dir", "", "folder for admin.token and the embedded database (default ~/.local/share/pleat)")
	flags.StringVar(&o.databaseURL, "database-url", "", "URL of an external Postgres (default: an embedded one)")
	flags.StringVar(&o.pricesFile, "prices", "", "JSON file of prices by model, over the built-in ones")
	flags.StringSliceVar(&o.allowHosts, "allow-host", nil, "`HOST[:PORT]` that a tenant's reranker or identity provider may be on, besides the rerankers' own; repeat it or use commas")
	flags.BoolVar(&o.replayClock, "replay-clock", false, "take the time for fold decisions from each request's Date header; for replays only")
	flags.Int64Var(&o.cacheMB, "cache-mb", 256, "memory for parsed threads, in MiB")
	flags.Int64Var(&o.maxBodyMB, "max-body-mb", 256, "largest request after decompression, in MiB")
	flags.Int64Var(&o.bodyMemoryMB, "body-memory-mb", 256, "memory for all request bodies together, in MiB; one user gets half at most")
	flags.DurationVar(&o.stall, "stall-timeout", 30*time.Second, "how long a request may queue for memory, and an upload or a reading client may make no progress")
	flags.DurationVar(&o.shutdownDelay, "shutdown-delay", 5*time.Second, "how long to accept requests while unready after SIGTERM; on loopback, none unless set")
	flags.DurationVar(&o.shutdownTimeout, "shutdown-timeout", 90*time.Second, "how long running requests may take to finish at shutdown")
	o.signIn.addFlags(flags)
	o.log.addFlags(flags)
	return cmd
}

func (o *serveOptions) run(cmd *cobra.Command, env environment) error {
	ctx := cmd.Context()
	config, err := o.config(env, cmd.Flags().Changed("database-url"))
	if err != nil {
		return err
	}
	if config.Logger, err = o.log.logger(cmd.ErrOrStderr()); err != nil {
		return err
	}
	// First, so that a port in use fails before a database is started.
	listener, err := new(net.ListenConfig).Listen(ctx, "tcp", cli.ListenAddress(o.listen))
	if err != nil {
		return fmt.Errorf("%w; choose a free HOST:PORT with --listen, such as %s", err, cli.DefaultListen)
	}
	g, err := gateway.Open(ctx, config)
	if err != nil {
		return errors.Join(err, listener.Close())
	}
	delay, chosen := o.shutdownDelay, cmd.Flags().Changed("shutdown-delay") || tenants.Trim(env("GATEWAY_SHUTDOWN_DELAY")) != ""
	if address, ok := listener.Addr().(*net.TCPAddr); ok && address.IP.IsLoopback() && !chosen {
		delay = 0
	}
	serving := afterDraining(ctx, g, delay)
	_, _ = io.WriteString(cmd.OutOrStdout(), welcome(g, listener.Addr().String())) // Serving needs no terminal.
	err = g.Serve(serving, listener, o.shutdownTimeout)

	ctx, cancel := context.WithTimeout(context.WithoutCancel(ctx), closeTimeout)
	defer cancel()
	return errors.Join(err, g.Close(ctx))
}

// afterDraining returns a context that ends after ctx. If SIGTERM ended ctx, the gateway first spends
// delay unready but serving, since a load balancer takes a moment to notice.
func afterDraining(ctx context.Context, g *gateway.Gateway, delay time.Duration) context.Context {
	terminated := make(chan os.Signal, 1)
	signal.Notify(terminated, syscall.SIGTERM)
	serving, stop := context.WithCancel(context.WithoutCancel(ctx))
	context.AfterFunc(ctx, func() {
		defer stop()
		signal.Stop(terminated) // It waits for a delivery that is under way.
		g.Drain()
		if len(terminated) > 0 {
			time.Sleep(delay)
		}
	})
	return serving
}

func (o *serveOptions) config(env environment, urlFlagGiven bool) (gateway.Config, error) {
	config := gateway.Config{DatabaseURL: tenants.Trim(o.databaseURL)}
	config.Engine.Upstream, config.Engine.ReplayClock = tenants.Trim(o.upstream), o.replayClock
	var errs [11]error
	config.Engine.CacheBytes, errs[0] = mebibytes("--cache-mb", o.cacheMB)
	config.Engine.MaxBodyBytes, errs[1] = mebibytes("--max-body-mb", o.maxBodyMB)
	config.DataDir, errs[2] = env.dataDir(o.dataDir)
	config.Secret, errs[3] = env.secret("GATEWAY_SECRET")
	config.UpstreamKey, errs[4] = env.secret("GATEWAY_UPSTREAM_KEY")
	// The URL may hold a password, so it has a _FILE twin too.
	if !urlFlagGiven {
		config.DatabaseURL, errs[5] = env.secret("GATEWAY_DATABASE_URL")
	}
	config.Engine.Prices, errs[6] = env.priceTable(o.pricesFile)
	config.Egress.Allowed, errs[7] = allowedHosts(o.allowHosts)
	config.SignIn, errs[8] = o.signIn.config()
	config.Engine.BodyBytes, errs[9] = mebibytes("--body-memory-mb", o.bodyMemoryMB)
	if config.Engine.Stall = o.stall; o.stall <= 0 {
		errs[10] = errors.New("--stall-timeout must be above zero, such as 30s")
	}
	return config, errors.Join(errs[:]...)
}

func allowedHosts(texts []string) (hosts []egress.Host, err error) {
	for i, text := range texts {
		if text = tenants.Trim(text); text == "" {
			continue
		}
		host, err := egress.ParseHost(text)
		if err != nil {
			// By number, since a URL given by mistake may hold a password.
			return nil, fmt.Errorf("--allow-host: entry %d %w", i+1, err)
		}
		hosts = append(hosts, host)
	}
	return hosts, nil
}

func mebibytes(flag string, n int64) (int64, error) {
	if n < 1 || n > maxMB {
		return 0, fmt.Errorf("%s must be from 1 to %d", flag, maxMB)
	}
	return n << 20, nil
}
