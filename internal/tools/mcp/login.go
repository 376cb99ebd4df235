package mcp

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"io/fs"
	"net"
	"net/http"
	"net/url"
	"os"
	"strings"
	"sync"
	"time"

	"github.com/modelcontextprotocol/go-sdk/auth"
	"github.com/modelcontextprotocol/go-sdk/oauthex"
	"golang.org/x/oauth2"

	"praison/internal/fault"
	"praison/internal/guard"
)

// loginWithin is how long a person has to finish a login in the browser.
const loginWithin = 10 * time.Minute

// hosted returns the client of the server with a name, which must have a url.
func (s *Source) hosted(name string) (*client, error) {
	var names []string
	for _, c := range s.clients {
		if c.Name == name && c.URL == "" {
			return nil, c.fail(fault.Invalid, "is a program, so it has no login")
		} else if c.Name == name {
			return c, c.unset
		}
		names = append(names, c.Name)
	}
	return nil, fault.New(fault.Invalid, "the recipe has no MCP server %q", name).WithHint("it has: %s", cmp.Or(strings.Join(names, ", "), "none")).Suggest(name, names)
}

// Login gets a server's token with a person's consent, and stores it. show takes the address for them to open.
func (s *Source) Login(ctx context.Context, name string, show func(address string)) error {
	c, err := s.hosted(name)
	if err != nil {
		return err
	}
	if c.hasOwnAuthorization() {
		return c.fail(fault.Invalid, "has an Authorization header, so a login would not be used").WithHint("remove that header")
	}
	listener, err := net.Listen("tcp", "127.0.0.1:"+cmp.Or(c.filled.OAuth["redirect_port"], "0"))
	if err != nil {
		return c.fail(fault.Failed, "cannot be logged in to: %w", err)
	}
	defer listener.Close()
	_, network, err := c.reach()
	if err != nil {
		return err
	}
	defer network.Close()
	redirect, l := "http://"+listener.Addr().String()+"/callback", &login{Version: loginVersion}
	c.loggingIn, err = auth.NewAuthorizationCodeHandler(&auth.AuthorizationCodeHandlerConfig{
		PreregisteredClient: c.registered(), RedirectURL: redirect, RequestRefreshToken: true, Client: c.authClient(network),
		DynamicClientRegistrationConfig: &auth.DynamicClientRegistrationConfig{Metadata: &oauthex.ClientRegistrationMetadata{ClientName: "praison",
			RedirectURIs: []string{redirect}, GrantTypes: []string{"authorization_code", "refresh_token"}, TokenEndpointAuthMethod: "none"}},
		AuthorizationCodeFetcher: func(ctx context.Context, args *auth.AuthorizationArgs) (*auth.AuthorizationResult, error) {
			address, ok := guard.WebAddress(args.URL)
			if !ok {
				return nil, errors.New("its page for logins is no http:// or https:// address")
			}
			l.Resource = address.Query().Get("resource")
			show(args.URL)
			return awaitRedirect(ctx, listener, address.Query().Get("state"))
		},
		NewTokenSource: func(_ context.Context, config *oauth2.Config, token *oauth2.Token) (oauth2.TokenSource, error) {
			l.Token = token
			l.TokenURL = config.Endpoint.TokenURL
			l.AuthStyle = config.Endpoint.AuthStyle
			l.ClientID = config.ClientID
			l.ClientSecret = config.ClientSecret
			return oauth2.StaticTokenSource(token), nil
		}})
	if err != nil {
		return err
	}
	ctx, cancel := context.WithTimeoutCause(ctx, loginWithin, c.fail(fault.Timeout, "was not logged in to within %s", loginWithin))
	defer cancel()
	conn, err := c.connect(ctx, nil)
	if err != nil {
		return err
	}
	if _, err := conn.ListTools(ctx, nil); err != nil { // some servers ask for a token only here
		return c.broke(ctx, conn.link, "did not list its tools", err)
	}
	if l.Token == nil {
		return c.fail(fault.Invalid, "asks for no login")
	}
	return l.save(c.loginFile())
}

// awaitRedirect returns what the browser brings back for the login with a state.
func awaitRedirect(ctx context.Context, listener net.Listener, state string) (*auth.AuthorizationResult, error) {
	back := make(chan url.Values, 1)
	server := &http.Server{ReadHeaderTimeout: time.Minute, Handler: http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		if r.URL.Query().Get("state") != state {
			http.Error(w, "This is not the login that praison is waiting for.", http.StatusBadRequest)
			return
		}
		fmt.Fprintln(w, "You can close this page, and go back to praison.")
		select {
		case back <- r.URL.Query():
		default:
		}
	})}
	var serving sync.WaitGroup
	serving.Go(func() { _ = server.Serve(listener) }) // it ends with the shutdown
	defer func() {
		ctx, cancel := context.WithTimeout(ctx, grace)
		defer cancel()
		_ = server.Shutdown(ctx) // a browser may keep an idle connection
		serving.Wait()
	}()
	select {
	case query := <-back:
		if query.Has("error") {
			return nil, fmt.Errorf("the login was refused: %s", cmp.Or(query.Get("error_description"), query.Get("error")))
		}
		return &auth.AuthorizationResult{Code: query.Get("code"), State: state, Iss: query.Get("iss")}, nil
	case <-ctx.Done():
		return nil, context.Cause(ctx)
	}
}

// Logout forgets a server's stored login.
func (s *Source) Logout(name string) error {
	c, err := s.hosted(name)
	if err != nil {
		return err
	}
	if err = os.Remove(c.loginFile()); errors.Is(err, fs.ErrNotExist) {
		return c.fail(fault.Invalid, "has no stored login")
	}
	return err
}
