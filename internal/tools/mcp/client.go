package mcp

import (
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"strings"
	"sync/atomic"
	"time"

	"github.com/modelcontextprotocol/go-sdk/auth"
	"github.com/modelcontextprotocol/go-sdk/jsonrpc"
	sdk "github.com/modelcontextprotocol/go-sdk/mcp"

	"praison/internal/fault"
	"praison/internal/guard"
	"praison/internal/tools"
	"praison/internal/trace"
)

const (
	// startTimeout leaves time for npx or uvx to install the server.
	startTimeout = tools.DefaultTimeout
	maxTools     = 10_000
	maxMessage   = 64 << 20
	// handshakeVersion is the last version of the protocol that begins with initialize.
	handshakeVersion = "2025-11-25"
)

// link is the way to one instance of a server: a child process or an HTTP endpoint.
type link interface {
	transport() sdk.Transport
	// explain returns why a request got no answer, given the error that the SDK saw.
	explain(err error) error
	// close ends the instance and the session, which is nil if none came about.
	close(session *sdk.ClientSession)
}

// connection is a session with one instance of a server.
type connection struct {
	*sdk.ClientSession
	link  link
	ended chan struct{}
}

// settle gives a session whose server has died a moment to end, so that the next call does not take it for live.
func (c *connection) settle(ctx context.Context) {
	select {
	case <-c.ended:
	case <-ctx.Done():
	case <-time.After(time.Second):
	}
}

// client keeps one server available: when it dies, the next call starts it again.
type client struct {
	Server
	expansion
	options *Options

	loggingIn auth.OAuthHandler      // set during a login
	token     atomic.Pointer[string] // the latest that was sent

	turn    chan struct{} // held while current is read or replaced
	current *connection
	life    context.Context
	end     context.CancelFunc
}

func newClient(server Server, options *Options) *client {
	c := &client{Server: server, expansion: expand(server, options.Env), options: options, turn: make(chan struct{}, 1)}
	c.life, c.end = context.WithCancel(context.Background())
	return c
}

// fail returns an error whose text goes on from "the MCP server NAME".
func (s Server) fail(status fault.Status, format string, args ...any) *fault.Error {
	return fault.New(status, "the MCP server %s %w", s.Name, fmt.Errorf(format, args...)).At(s.Pos)
}

// scrub readies for people a text that the server, the system or the SDK wrote.
func (c *client) scrub(text string) string { return c.redact(c.hide.Replace(text)) }

// redact masks the secrets in a text that goes to a model without passing through a call.
func (c *client) redact(text string) string {
	if token := c.token.Load(); token != nil {
		text = guard.NewEnv(nil, *token).Redact(text)
	}
	return c.keys.Redact(c.options.Env.Redact(text))
}

// broke returns the error of a request that got no proper answer.
func (c *client) broke(ctx context.Context, l link, what string, err error) error {
	if ctx.Err() != nil {
		return context.Cause(ctx)
	}
	if _, answered := errors.AsType[*jsonrpc.Error](err); !answered || c.URL != "" {
		err = l.explain(err)
	}
	if errors.Is(err, errNoLogin) || errors.Is(err, errBadKey) { // no later call or row would fare better
		refusal := c.fail(fault.MissingDeps, "%s: %w", what, fault.Reword(fault.ErrFatal, func(string) string { return err.Error() }))
		if errors.Is(err, errNoLogin) {
			return refusal.WithHint("run: praison mcp login %s %s; in CI, give it oauth with a client_id and a client_secret", c.Name, c.options.Recipe)
		}
		return refusal
	}
	return c.fail(fault.Failed, "%s: %w", what, fault.Reword(err, c.scrub))
}

// connect returns a live connection. stale is one that the caller knows to be of no more use.
func (c *client) connect(ctx context.Context, stale *connection) (*connection, error) {
	select {
	case c.turn <- struct{}{}:
		defer func() { <-c.turn }()
	case <-ctx.Done():
		return nil, context.Cause(ctx)
	}
	if c.life.Err() != nil {
		return nil, c.fail(fault.Failed, "was shut down")
	}
	if c.current != nil {
		select {
		case <-c.current.ended:
		default:
			if c.current != stale {
				return c.current, nil
			}
		}
		c.drop()
		c.options.Warn("the MCP server " + c.Name + " went away, and what it held in memory is lost; connecting again")
	}
	var err error
	if c.URL != "" {
		c.current, err = c.connectHTTP(ctx)
	} else {
		c.current, err = c.connectCommand(ctx)
	}
	return c.current, err
}

// connectCommand tries initialize before server/discover, a request that crashes some servers built on older SDKs.
func (c *client) connectCommand(ctx context.Context) (*connection, error) {
	start := func(version string) (*connection, error) {
		child, err := c.spawn()
		if err != nil {
			return nil, err
		}
		return c.dial(ctx, child, version)
	}
	conn, err := start(handshakeVersion)
	if _, refused := errors.AsType[*jsonrpc.Error](err); refused {
		return start("")
	}
	return conn, err
}

// connectHTTP tries streamable HTTP, and then the older transport. A path such as /sse does not tell which a server speaks.
func (c *client) connectHTTP(ctx context.Context) (*connection, error) {
	streamable, err := c.endpoint(false)
	if err != nil {
		return nil, err
	}
	conn, refusal := c.dial(ctx, streamable, "")
	if refusal == nil || !streamable.mayWantSSE() {
		return conn, refusal
	}
	older, err := c.endpoint(true)
	if err != nil {
		return nil, err
	}
	if conn, err = c.dial(ctx, older, ""); err != nil && older.status.Load() == 0 {
		return nil, refusal // it opened no event stream either, so the first answer says more
	}
	return conn, err
}

// dial opens a session with the given version of the protocol, or with the newest that both sides know.
func (c *client) dial(ctx context.Context, l link, version string) (*connection, error) {
	// A transport may hold on to its context, so the caller's can end it only until the session stands.
	dialCtx, abandon := context.WithCancel(c.life)
	keep := context.AfterFunc(ctx, abandon)
	session, err := sdk.NewClient(&sdk.Implementation{Name: "praison", Version: "1"}, &sdk.ClientOptions{Capabilities: &sdk.ClientCapabilities{}}).
		Connect(dialCtx, l.transport(), &sdk.ClientSessionOptions{ProtocolVersion: version})
	keep()
	if err != nil {
		err = c.broke(ctx, l, "did not start", err)
		l.close(nil)
		abandon()
		return nil, err
	}
	conn := &connection{session, l, make(chan struct{})}
	go func() {
		_ = session.Wait() // the calls that were waiting report why
		abandon()
		close(conn.ended)
	}()
	return conn, nil
}

func (c *client) drop() {
	if c.current != nil {
		c.current.link.close(c.current.ClientSession)
		<-c.current.ended
		c.current = nil
	}
}

func (c *client) close() {
	c.end()
	c.turn <- struct{}{}
	defer func() { <-c.turn }()
	c.drop()
}

// list starts the server and returns its tools, under its own names for them.
func (c *client) list(ctx context.Context) ([]*tools.Tool, error) {
	ctx, cancel := context.WithTimeoutCause(ctx, startTimeout,
		c.fail(fault.Failed, "did not list its tools within %s", startTimeout).WithHint("-v shows what it prints"))
	defer cancel()
	conn, err := c.connect(ctx, nil)
	if err != nil {
		return nil, err
	}
	var instructions string
	if text := strings.TrimSpace(conn.InitializeResult().Instructions); text != "" {
		instructions = c.redact("The MCP server " + c.Name + " says of its tools:\n" + text)
	}
	var list []*tools.Tool
	cursors, names := map[string]bool{}, map[string]bool{}
	for cursor := ""; !cursors[cursor] && len(list) <= maxTools && len(cursors) <= maxTools; {
		cursors[cursor] = true
		page, err := conn.ListTools(ctx, &sdk.ListToolsParams{Cursor: cursor})
		if refusal, ok := errors.AsType[*jsonrpc.Error](err); ok && refusal.Code == jsonrpc.CodeMethodNotFound && cursor == "" {
			return nil, nil // it has only prompts or resources
		}
		if err != nil {
			return nil, c.broke(ctx, conn.link, "did not list its tools", err)
		}
		for _, remote := range page.Tools {
			if remote != nil && !names[remote.Name] {
				names[remote.Name] = true
				list = append(list, c.tool(remote, instructions))
			}
		}
		if cursor = page.NextCursor; cursor == "" && len(list) <= maxTools {
			return list, nil
		}
	}
	return nil, c.fail(fault.Failed, "has a list of tools that does not end: it repeats a page, or has more than %d", maxTools)
}

// call runs one tool. It is sent again only if the server is known not to have taken it.
func (c *client) call(ctx context.Context, name string, args json.RawMessage) (tools.Result, error) {
	var stale *connection
	for {
		conn, err := c.connect(ctx, stale)
		if err != nil {
			return tools.Result{}, err
		}
		params := &sdk.CallToolParams{Name: name, Arguments: args, Meta: sdk.Meta{}}
		for field, value := range trace.Current(ctx).Fields() {
			params.Meta[field] = value
		}
		reply, err := conn.CallTool(ctx, params)
		refusal, refused := errors.AsType[*jsonrpc.Error](err)
		switch {
		case err == nil:
			return c.result(reply)
		case errors.Is(err, sdk.ErrSessionMissing) && stale == nil:
			stale = conn
		case refused && refusal.Code == jsonrpc.CodeInvalidParams:
			return tools.Result{}, errors.New(c.scrub(refusal.Message))
		default:
			if !refused && c.URL == "" {
				conn.settle(ctx)
			}
			return tools.Result{}, c.broke(ctx, conn.link, "failed", err)
		}
	}
}
