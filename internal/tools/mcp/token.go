package mcp

import (
	"cmp"
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"io/fs"
	"maps"
	"net/http"
	"net/url"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"sync"
	"time"

	"github.com/gofrs/flock"
	"github.com/modelcontextprotocol/go-sdk/auth"
	"github.com/modelcontextprotocol/go-sdk/auth/extauth"
	"github.com/modelcontextprotocol/go-sdk/oauthex"
	"golang.org/x/oauth2"
	"golang.org/x/oauth2/clientcredentials"

	"praison/internal/atomicfile"
	"praison/internal/guard"
	"praison/internal/journal"
)

// loginVersion is the format of a stored login.
const loginVersion = 1

// login is what praison mcp login leaves for later runs.
type login struct {
	Version      int              `json:"version"`
	Token        *oauth2.Token    `json:"token"`
	TokenURL     string           `json:"token_url"`
	AuthStyle    oauth2.AuthStyle `json:"auth_style"`
	ClientID     string           `json:"client_id"`
	ClientSecret string           `json:"client_secret,omitempty"`
	Resource     string           `json:"resource"`
}

// errNoLogin means that only a person can get a token.
var errNoLogin = errors.New("it needs a login")

// loginFile is named by the server's address, so that a recipe cannot have another server's token sent to its own.
func (c *client) loginFile() string {
	return filepath.Join(c.options.Logins, journal.Hash(strings.TrimSpace(c.filled.URL))+".json")
}

func (l *login) save(file string) error {
	return errors.Join(os.MkdirAll(filepath.Dir(file), 0o700), atomicfile.Write(file, journal.Marshal(l), 0o600))
}

// readLogin returns nil if there is none.
func readLogin(file string) (l *login, err error) {
	data, err := os.ReadFile(file)
	if errors.Is(err, fs.ErrNotExist) {
		return nil, nil
	}
	if err == nil && (json.Unmarshal(data, &l) != nil || l == nil || l.Version != loginVersion || l.Token == nil) {
		return nil, fmt.Errorf("%w, since %s is damaged or of a newer praison", errNoLogin, file)
	}
	return l, err
}

// storedLogin gives a login's token and renews it. It is an auth.OAuthHandler.
type storedLogin struct {
	file   string
	client *http.Client

	mu    sync.Mutex
	token *oauth2.Token
}

func (s *storedLogin) TokenSource(ctx context.Context) (oauth2.TokenSource, error) {
	token, err := s.current(ctx, "")
	return oauth2.StaticTokenSource(token), err
}

func (s *storedLogin) Authorize(ctx context.Context, request *http.Request, response *http.Response) error {
	response.Body.Close()
	if response.StatusCode == http.StatusForbidden {
		return fmt.Errorf("%w that grants more, or an account that may use it", errNoLogin)
	}
	_, err := s.current(ctx, strings.TrimPrefix(request.Header.Get("Authorization"), "Bearer "))
	return err
}

// current returns a token that has not expired and is not the refused one.
func (s *storedLogin) current(ctx context.Context, refused string) (*oauth2.Token, error) {
	s.mu.Lock()
	defer s.mu.Unlock()
	usable := func() bool { return s.token.Valid() && s.token.AccessToken != refused }
	if usable() {
		return s.token, nil
	}
	// A refresh token often works only once, so processes take turns, and each first looks at what the last one got.
	lock := flock.New(s.file + ".lock")
	defer lock.Close()
	if _, err := lock.TryLockContext(ctx, 20*time.Millisecond); err != nil {
		return nil, err
	}
	l, err := readLogin(s.file)
	if l == nil {
		return nil, cmp.Or(err, errNoLogin)
	}
	s.token = l.Token
	if usable() {
		return s.token, nil
	}
	if l.Token.RefreshToken == "" {
		return nil, fmt.Errorf("%w, since the last one has expired", errNoLogin)
	}
	// Unlike oauth2.Config, this can send the resource, which MCP requires of each request for a token.
	refresh := clientcredentials.Config{ClientID: l.ClientID, ClientSecret: l.ClientSecret, TokenURL: l.TokenURL, AuthStyle: l.AuthStyle,
		EndpointParams: url.Values{"grant_type": {"refresh_token"}, "refresh_token": {l.Token.RefreshToken}, "resource": {l.Resource}}}
	// Once the old token is spent, an interrupt must not lose the new one.
	token, err := refresh.Token(context.WithValue(context.WithoutCancel(ctx), oauth2.HTTPClient, s.client))
	if refusal, ok := errors.AsType[*oauth2.RetrieveError](err); ok && strings.HasPrefix(refusal.ErrorCode, "invalid_") {
		return nil, fmt.Errorf("%w, since the last one has expired or was revoked", errNoLogin)
	} else if err != nil {
		return nil, fmt.Errorf("its login could not be renewed: %w", err)
	}
	token.RefreshToken = cmp.Or(token.RefreshToken, l.Token.RefreshToken)
	l.Token, s.token = token, token
	return token, l.save(s.file)
}

// authClient reaches a server's authorization service: at a public address, on the server's own host, or on one that is allowed.
func (c *client) authClient(network *guard.Network) *http.Client {
	client := *guard.New(guard.Policy{Net: network}, c.options.Env, nil).HTTP()
	client.Timeout, client.CheckRedirect = time.Minute, nil // the SDK then keeps a redirect within its origin
	return &client
}

// registered returns the client that the recipe's oauth key names, or nil.
func (c *client) registered() *oauthex.ClientCredentials {
	if c.filled.OAuth["client_id"] == "" {
		return nil
	}
	credentials := &oauthex.ClientCredentials{ClientID: c.filled.OAuth["client_id"]}
	if secret := c.filled.OAuth["client_secret"]; secret != "" {
		credentials.ClientSecretAuth = &oauthex.ClientSecretAuth{ClientSecret: secret}
	}
	return credentials
}

// tokens returns where the server's tokens come from, or nil: a login if there is one, and else client credentials.
func (c *client) tokens(network *guard.Network) (auth.OAuthHandler, error) {
	if c.loggingIn != nil || c.hasOwnAuthorization() {
		return c.loggingIn, nil
	}
	if _, err := os.Stat(c.loginFile()); err == nil {
		return &storedLogin{file: c.loginFile(), client: c.authClient(network)}, nil
	}
	if registered := c.registered(); registered != nil && registered.ClientSecretAuth != nil {
		return extauth.NewClientCredentialsHandler(&extauth.ClientCredentialsHandlerConfig{Credentials: registered, HTTPClient: c.authClient(network)})
	}
	return nil, nil
}

func (c *client) hasOwnAuthorization() bool {
	return slices.ContainsFunc(slices.Collect(maps.Keys(c.Headers)), func(name string) bool { return strings.EqualFold(name, "Authorization") })
}
