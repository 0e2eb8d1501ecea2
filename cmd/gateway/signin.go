package main

import (
	"fmt"
	"net/netip"

	"github.com/spf13/pflag"

	"github.com/pleat-gateway/pleat/internal/signin"
	"github.com/pleat-gateway/pleat/internal/tenants"
)

// signInOptions are the flags of serve that tell sign-in how the gateway is reached.
type signInOptions struct {
	publicURL string
	proxies   []string
}

func (o *signInOptions) addFlags(flags *pflag.FlagSet) {
	flags.StringVar(&o.publicURL, "public-url", "", "`URL` at which people reach the gateway, for sign-in (default: from each request's Host)")
	flags.StringSliceVar(&o.proxies, "trusted-proxy", nil, "`ADDRESS[/BITS]` of a proxy whose X-Forwarded-For names the client; repeat it or use commas")
}

func (o *signInOptions) config() (config signin.Config, err error) {
	for i, text := range o.proxies {
		if text = tenants.Trim(text); text == "" {
			continue
		}
		if address, err := netip.ParseAddr(text); err == nil {
			text = fmt.Sprint(text, "/", address.BitLen())
		}
		prefix, err := netip.ParsePrefix(text)
		if err != nil {
			return config, fmt.Errorf("--trusted-proxy: entry %d must be an address such as 10.0.0.7, or a range such as 10.0.0.0/24", i+1)
		}
		config.TrustedProxies = append(config.TrustedProxies, prefix)
	}
	config.PublicURL, err = signin.CleanPublicURL(o.publicURL)
	return config, err
}
