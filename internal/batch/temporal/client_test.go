//go:build temporal

package temporal

import (
	"context"
	"strings"
	"testing"

	"go.temporal.io/api/serviceerror"
	"go.temporal.io/sdk/client"

	"praison/internal/fault"
)

// crowded is a server that turns away the first calls that wait for a workflow, with the errors that the SDK makes of that.
// A real one takes a minute for each.
type crowded struct {
	client.Client
	client.WorkflowRun
	refusals []error
	health   error
}

func (c *crowded) ExecuteWorkflow(context.Context, client.StartWorkflowOptions, any, ...any) (client.WorkflowRun, error) {
	return c, nil
}

func (c *crowded) CheckHealth(context.Context, *client.CheckHealthRequest) (*client.CheckHealthResponse, error) {
	return nil, serviceerror.NewPermissionDenied("Request unauthorized.", "") // as Temporal Cloud answers an API key
}

func (c *crowded) GetID() string    { return "id" }
func (c *crowded) GetRunID() string { return "run" }

func (c *crowded) DescribeWorkflow(context.Context, string, string) (*client.WorkflowExecutionDescription, error) {
	return nil, c.health
}

func (c *crowded) Get(_ context.Context, into any) (err error) {
	if len(c.refusals) == 0 {
		into.(*answer).Status = fault.Success
	} else {
		err, c.refusals = c.refusals[0], c.refusals[1:]
	}
	return err
}

func TestRowOutlastsRefusalsWhileServerIsThere(t *testing.T) {
	late := serviceerror.NewDeadlineExceeded("context deadline exceeded")
	execute := func(health error) (answer, error) {
		server := &crowded{refusals: []error{late, &serviceerror.ResourceExhausted{}}, health: health}
		e := &engine{connection: connection{Client: server}, starts: make(chan struct{}, 1)}
		return e.execute(t.Context(), "id", rowName, nil)
	}
	if reply, err := execute(nil); err != nil || reply.Status != fault.Success {
		t.Errorf("a crowded server gives %+v, %v", reply, err)
	}
	if _, err := execute(late); err == nil || !strings.Contains(err.Error(), "is gone") {
		t.Errorf("a dead server gives %v", err)
	}
}
