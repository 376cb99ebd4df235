package main

import (
	"context"
	"crypto/rand"
	"crypto/sha256"
	"encoding/base64"
	"fmt"
	"net/http"
	"net/http/httptest"
	"regexp"
	"strings"
	"sync"
	"testing"
	"time"

	"github.com/modelcontextprotocol/go-sdk/auth"
	sdk "github.com/modelcontextprotocol/go-sdk/mcp"
	"github.com/rogpeppe/go-internal/testscript"
)

// oauthServer is an MCP server and its authorization service. As the specification asks, it wants PKCE and the resource
// in each request for a token, and a refresh token works once.
type oauthServer struct {
	url string

	mu        sync.Mutex
	challenge string
	access    map[string]bool
	refresh   string
}

func (s *oauthServer) token(w http.ResponseWriter, r *http.Request) {
	s.mu.Lock()
	defer s.mu.Unlock()
	id, secret, _ := r.BasicAuth()
	proof := sha256.Sum256([]byte(r.FormValue("code_verifier")))
	granted := map[string]bool{
		"authorization_code": r.FormValue("code") == "the-code" && base64.RawURLEncoding.EncodeToString(proof[:]) == s.challenge,
		"refresh_token":      r.FormValue("refresh_token") == s.refresh && s.refresh != "",
		"client_credentials": id == "ci" && secret == "the-client-secret",
	}[r.FormValue("grant_type")]
	w.Header().Set("Content-Type", "application/json")
	if !granted || r.FormValue("resource") != s.url+"/mcp" {
		s.refresh = "" // reuse revokes the whole login
		w.WriteHeader(http.StatusBadRequest)
		fmt.Fprint(w, `{"error": "invalid_grant"}`)
		return
	}
	access := "access-" + rand.Text()
	s.access[access], s.refresh = true, "refresh-"+rand.Text()
	fmt.Fprintf(w, `{"access_token": %q, "refresh_token": %q, "token_type": "Bearer", "expires_in": 3600}`, access, s.refresh)
}

func (s *oauthServer) handler() http.Handler {
	server := sdk.NewServer(&sdk.Implementation{Name: "tickets"}, nil)
	sdk.AddTool(server, &sdk.Tool{Name: "whoami"}, func(_ context.Context, r *sdk.CallToolRequest, _ struct{}) (*sdk.CallToolResult, any, error) {
		return &sdk.CallToolResult{Content: []sdk.Content{&sdk.TextContent{Text: "you are " + r.Extra.Header.Get("Authorization")}}}, nil, nil
	})
	verify := func(_ context.Context, token string, _ *http.Request) (*auth.TokenInfo, error) {
		s.mu.Lock()
		defer s.mu.Unlock()
		if !s.access[token] {
			return nil, auth.ErrInvalidToken
		}
		return &auth.TokenInfo{Expiration: time.Now().Add(time.Hour)}, nil
	}
	mux := http.NewServeMux()
	mux.Handle("/mcp", auth.RequireBearerToken(verify, &auth.RequireBearerTokenOptions{ResourceMetadataURL: s.url + "/resource"})(
		sdk.NewStreamableHTTPHandler(func(*http.Request) *sdk.Server { return server }, nil)))
	serveJSON := func(pattern string, status int, body string) {
		mux.HandleFunc(pattern, func(w http.ResponseWriter, _ *http.Request) {
			w.Header().Set("Content-Type", "application/json")
			w.WriteHeader(status)
			fmt.Fprint(w, strings.ReplaceAll(body, "URL", s.url))
		})
	}
	serveJSON("/resource", 200, `{"resource": "URL/mcp", "authorization_servers": ["URL"]}`)
	serveJSON("/.well-known/oauth-authorization-server", 200, `{"issuer": "URL", "authorization_endpoint": "URL/authorize", "token_endpoint": "URL/token",
		"registration_endpoint": "URL/register", "response_types_supported": ["code"], "code_challenge_methods_supported": ["S256"],
		"token_endpoint_auth_methods_supported": ["none", "client_secret_basic"]}`)
	serveJSON("POST /register", 201, `{"client_id": "registered", "token_endpoint_auth_method": "none"}`)
	mux.HandleFunc("POST /token", s.token)
	mux.HandleFunc("/authorize", func(w http.ResponseWriter, r *http.Request) {
		s.mu.Lock()
		defer s.mu.Unlock()
		s.challenge = r.FormValue("code_challenge")
		http.Redirect(w, r, r.FormValue("redirect_uri")+"?code=the-code&state="+r.FormValue("state"), http.StatusFound)
	})
	return mux
}

// TestOAuth gives scripts that server at $SERVER, and two commands: browse FILE opens the address in a file,
// and expire [all] voids the access tokens or the whole login.
func TestOAuth(t *testing.T) {
	s := &oauthServer{access: map[string]bool{}}
	server := httptest.NewUnstartedServer(nil)
	s.url = "http://" + server.Listener.Addr().String()
	server.Config.Handler = s.handler()
	server.Start()
	t.Cleanup(server.Close)
	runScripts(t, "oauth", testscript.Params{
		Setup: func(env *testscript.Env) error { env.Setenv("SERVER", s.url); return nil },
		Cmds: map[string]func(*testscript.TestScript, bool, []string){
			"browse": func(ts *testscript.TestScript, _ bool, args []string) {
				response, err := http.Get(regexp.MustCompile(`http://\S+`).FindString(ts.ReadFile(args[0])))
				ts.Check(err)
				response.Body.Close()
			},
			"expire": func(_ *testscript.TestScript, _ bool, args []string) {
				s.mu.Lock()
				defer s.mu.Unlock()
				if clear(s.access); len(args) > 0 {
					s.refresh = ""
				}
			}}})
}
