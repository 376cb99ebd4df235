package serve

import (
	"context"
	"sync"
	"time"

	sdk "github.com/modelcontextprotocol/go-sdk/mcp"

	"praison/internal/journal"
)

const (
	// heartbeat keeps a client whose timeout restarts on progress from giving up during one long model call.
	heartbeat = 10 * time.Second
	// backlog is how many messages wait for a slow client. Later ones are dropped, so that it never holds up the run.
	backlog = 256
)

// progress tells a client that asked for it what its run is doing.
type progress struct {
	messages chan string // nil if the client did not ask
	done     chan struct{}
	sender   sync.WaitGroup
}

func startProgress(ctx context.Context, request *sdk.CallToolRequest) *progress {
	p := &progress{done: make(chan struct{})}
	token := request.Params.GetProgressToken()
	if token == nil {
		return p
	}
	p.messages = make(chan string, backlog)
	p.sender.Go(func() {
		// Loops and conditions leave the total unknown, and the protocol asks only that the number grows.
		for count, message := 1.0, "waiting for other calls"; ; count++ {
			select {
			case message = <-p.messages:
			case <-time.After(heartbeat):
			case <-p.done:
				if len(p.messages) == 0 {
					return
				}
				message = <-p.messages
			}
			if request.Session.NotifyProgress(ctx, &sdk.ProgressNotificationParams{ProgressToken: token, Progress: count, Message: message}) != nil {
				return // the call is over, or the client is gone
			}
		}
	})
	return p
}

// describe returns a line for an event that a caller is told of, and else nothing. It holds no prompt and no result.
func describe(e journal.Event) string {
	switch {
	case e.Type == journal.StepStart && e.Name != "":
		return e.Step + " (" + e.Name + ")"
	case e.Type == journal.ToolStart && e.Round > 0:
		return e.Step + ": " + e.Name
	}
	return ""
}

func (p *progress) watch(e journal.Event) {
	message := describe(e)
	if message == "" {
		return
	}
	select {
	case p.messages <- message:
	default:
	}
}

// stop returns once all messages are sent, since none may follow the result.
func (p *progress) stop() {
	close(p.done)
	p.sender.Wait()
}
