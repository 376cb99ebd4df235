package guard

import (
	"context"
	"crypto/tls"
	"errors"
	"net"
	"net/http"
	"net/netip"
	"net/url"
	"strings"
	"sync"
	"sync/atomic"
	"syscall"
	"time"

	"praison/internal/fault"
)

// MaxRedirects is how many redirects one request may follow.
const MaxRedirects = 10

const connectTimeout = 15 * time.Second

// Network holds the host rules of an opened recipe and the connections that its runs share.
type Network struct {
	rules  hostRules
	proxy  func(*url.URL) (*url.URL, error)
	lookup func(ctx context.Context, network, host string) ([]netip.Addr, error)

	trust func() (*tls.Config, error)

	used atomic.Bool
	// pools are apart, so that a connection which skipped the address check never carries a request that needs it.
	pools func() (checked, unchecked *http.Transport)
}

// NewNetwork allows public addresses and the given hosts. It opens nothing.
// A host is a name, *.name, an address or a CIDR range, and all but a range may have a port.
func NewNetwork(env *Env, hosts []string) (*Network, error) {
	rules, err := parseHostRules(hosts)
	if err != nil {
		return nil, err
	}
	n := &Network{rules: rules, proxy: proxyFrom(env), trust: sync.OnceValues(env.TLS), lookup: net.DefaultResolver.LookupNetIP}
	n.pools = sync.OnceValues(func() (checked, unchecked *http.Transport) {
		n.used.Store(true)
		checked = newTransport(n.dialChecked)
		unchecked = newTransport((&net.Dialer{Timeout: connectTimeout}).DialContext)
		unchecked.Proxy = func(req *http.Request) (*url.URL, error) { return n.proxy(req.URL) }
		trust, _ := n.trust() // its error stops each request that needs it
		checked.TLSClientConfig, unchecked.TLSClientConfig = trust.Clone(), trust.Clone()
		return checked, unchecked
	})
	return n, nil
}

func newTransport(dial func(ctx context.Context, network, address string) (net.Conn, error)) *http.Transport {
	return &http.Transport{
		DialContext:            dial,
		ForceAttemptHTTP2:      true,
		MaxIdleConns:           100,
		MaxIdleConnsPerHost:    16,
		IdleConnTimeout:        time.Minute,
		TLSHandshakeTimeout:    connectTimeout,
		MaxResponseHeaderBytes: 1 << 20,
	}
}

// Close ends idle connections.
func (n *Network) Close() {
	if n.used.Load() {
		checked, unchecked := n.pools()
		checked.CloseIdleConnections()
		unchecked.CloseIdleConnections()
	}
}

// HTTP returns a client that checks each address when it connects, redirects included.
// The client is the caller's to adjust; its connections are shared.
func (g *Guard) HTTP() *http.Client {
	return &http.Client{Transport: router{network: g.Policy.Net}, CheckRedirect: limitRedirects}
}

// ServiceHTTP returns a client for a service whose address the user configured, and which may therefore be private.
// It stays at that host and port, so that a key in a header goes nowhere else.
func (g *Guard) ServiceHTTP(service *url.URL) *http.Client {
	return &http.Client{Transport: router{network: g.Policy.Net, service: service}, CheckRedirect: limitRedirects}
}

func limitRedirects(_ *http.Request, via []*http.Request) error {
	if len(via) > MaxRedirects {
		return fault.New(fault.Failed, "stopped after %d redirects", MaxRedirects)
	}
	return nil
}

// router sends each request, and so each redirect, through the pool that the rules give it.
type router struct {
	network *Network
	service *url.URL
}

func (r router) RoundTrip(req *http.Request) (*http.Response, error) {
	pool, err := r.pool(req.Context(), req.URL)
	if err != nil {
		if req.Body != nil {
			req.Body.Close()
		}
		return nil, err
	}
	return pool.RoundTrip(req)
}

func (r router) pool(ctx context.Context, target *url.URL) (*http.Transport, error) {
	if err := checkScheme(target); err != nil {
		return nil, err
	}
	if _, err := r.network.trust(); err != nil && target.Scheme == "https" {
		return nil, err
	}
	checked, unchecked := r.network.pools()
	if r.service != nil {
		if endpointOf(target) != endpointOf(r.service) {
			return nil, fault.New(fault.Failed, "%s redirects to %s://%s", r.service.Host, target.Scheme, target.Host).
				WithHint("configure the address that it has moved to")
		}
		return unchecked, nil
	}
	proxy, err := r.network.proxyFor(ctx, target)
	if proxy != nil {
		return unchecked, err
	}
	return checked, err
}

// WebAddress parses the address of a service, and reports whether it is an http or https URL.
func WebAddress(text string) (*url.URL, bool) {
	address, err := url.Parse(text)
	return address, err == nil && checkScheme(address) == nil
}

func checkScheme(target *url.URL) error {
	if target.Scheme != "http" && target.Scheme != "https" || target.Hostname() == "" {
		return fault.New(fault.Invalid, "%q is not an http or https URL", target.Redacted())
	}
	return nil
}

// dialChecked judges the very address that the socket is about to use, so a name cannot resolve
// to one address for the check and to another for the connection.
func (n *Network) dialChecked(ctx context.Context, network, address string) (net.Conn, error) {
	to := endpointOf(&url.URL{Host: address})
	dialer := net.Dialer{Timeout: connectTimeout, Control: func(_, resolved string, _ syscall.RawConn) error {
		addr, err := netip.ParseAddrPort(resolved)
		if err != nil {
			return err
		}
		return n.rules.checkAddress(to, addr.Addr())
	}}
	conn, err := dialer.DialContext(ctx, network, address)
	if refusal, ok := errors.AsType[*fault.Error](err); ok {
		return nil, refusal
	}
	return conn, err
}

// endpoint is a host, in the form in which hosts are compared, and a port.
type endpoint struct{ host, port string }

func endpointOf(u *url.URL) endpoint {
	port := u.Port()
	if port == "" {
		port = "80"
		if u.Scheme == "https" {
			port = "443"
		}
	}
	return endpoint{canonicalHost(u.Hostname()), port}
}

func (e endpoint) String() string { return net.JoinHostPort(e.host, e.port) }

// refuse returns a refusal whose hint allows no more than this endpoint.
func (e endpoint) refuse(format string, args ...any) error {
	name := strings.TrimSuffix(strings.TrimSuffix(e.String(), ":443"), ":80")
	return fault.New(fault.Denied, format, args...).
		WithHint("allow it with --allow-host %s, or under permissions.hosts in the recipe", name)
}
