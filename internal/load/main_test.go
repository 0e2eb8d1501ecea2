package load

import (
	"flag"
	"fmt"
	"log"
	"net"
	"net/http"
	"net/http/httputil"
	"net/url"
	"os"
	"os/exec"
	"path/filepath"
	"sync"
	"testing"
	"time"

	"github.com/pleat-gateway/pleat/internal/store/storetest"
)

const (
	mb = 1_000_000
	// patience bounds every wait. It is for a test that hangs, and says nothing about speed.
	patience = 3 * time.Minute
)

var (
	soakFor = flag.Duration("soak", 4*time.Second, "how long TestSoak sends traffic")
	proxyTo = flag.String("proxy-to", "", "run no tests, and be a bare reverse proxy for this URL")
	// binary builds the gateway once and returns its path.
	binary func() (string, error)
)

func TestMain(m *testing.M) {
	if flag.Parse(); *proxyTo != "" {
		log.Fatal(bareProxy(*proxyTo))
	}
	dir, err := os.MkdirTemp("", "pleat-load-")
	if err != nil {
		log.Fatal(err)
	}
	defer os.RemoveAll(dir)
	binary = sync.OnceValues(func() (string, error) {
		path := filepath.Join(dir, "gateway")
		if out, err := exec.Command("go", "build", "-buildvcs=false", "-o", path, "../../cmd/gateway").CombinedOutput(); err != nil {
			return "", fmt.Errorf("build the gateway: %w\n%s", err, out)
		}
		return path, nil
	})
	storetest.Main(m)
}

// bareProxy is the floor: the standard reverse proxy, with enough idle connections for every client.
func bareProxy(upstream string) error {
	target, err := url.Parse(upstream)
	if err != nil {
		return err
	}
	listener, err := net.Listen("tcp", "127.0.0.1:0")
	if err != nil {
		return err
	}
	proxy := httputil.NewSingleHostReverseProxy(target)
	proxy.Transport = &http.Transport{MaxIdleConnsPerHost: 256}
	fmt.Printf("http://%s\n", listener.Addr())
	return http.Serve(listener, http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		// Else a reply that begins at once can cost the upstream connection (go.dev/issue/15527).
		_ = http.NewResponseController(w).EnableFullDuplex()
		defer r.Body.Close()
		proxy.ServeHTTP(w, r)
	}))
}
