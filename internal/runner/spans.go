package runner

import (
	"cmp"
	"context"
	"fmt"
	"maps"
	"path"
	"strings"
	"sync"
	"time"

	"praison/internal/agent"
	"praison/internal/fault"
	"praison/internal/flow"
	"praison/internal/guard"
	"praison/internal/journal"
	"praison/internal/llm"
	"praison/internal/tools"
	"praison/internal/trace"
)

// maxTraced is how many bytes of a prompt or a result a span holds, where the user has asked for them.
const maxTraced = 64 << 10

// spans turns an attempt's events into spans, by OpenTelemetry's conventions for generative AI.
type spans struct {
	*trace.Exporter
	row  int
	root *trace.Span

	mu    sync.Mutex
	open  map[journal.Addr]*trace.Span // steps and calls
	asked map[string][]llm.Message     // by step, what its model has not yet answered
}

func newSpans(exporter *trace.Exporter, parent trace.Context, a Attempt) *spans {
	s := &spans{Exporter: exporter, row: a.Row, open: map[journal.Addr]*trace.Span{}, asked: map[string][]llm.Message{}}
	s.root = &trace.Span{Context: exporter.Begin(parent), Parent: parent.Span, Name: strings.TrimSpace("invoke_workflow " + a.Name), Start: time.Now(),
		Attributes: map[string]any{"gen_ai.operation.name": "invoke_workflow", "gen_ai.workflow.name": a.Name}}
	if a.Row > 0 {
		s.root.Attributes["praison.row"] = a.Row
	} else if a.Start != nil {
		s.root.Attributes["praison.run_id"] = a.Start.Text
	}
	return s
}

// current returns the span of the call that runs under a context, or else the attempt's own.
func (s *spans) current(ctx context.Context) trace.Context {
	s.mu.Lock()
	defer s.mu.Unlock()
	return cmp.Or(s.open[journal.Where(ctx)], s.root).Context
}

// around returns the innermost open span that a step's path lies in.
func (s *spans) around(path string) *trace.Span {
	for path != "" {
		if span := s.open[journal.Addr{Step: path}]; span != nil {
			return span
		}
		end := strings.LastIndexAny(path, "/[")
		call := journal.Addr{Step: path[:max(0, end)]}
		if _, err := fmt.Sscanf(path[end+1:], "#%d.%d", &call.Round, &call.Call); err == nil && s.open[call] != nil {
			return s.open[call]
		}
		path = call.Step
	}
	return s.root
}

func (s *spans) begin(e journal.Event, name string, attributes map[string]any) *trace.Span {
	parent := s.around(e.Step)
	return &trace.Span{Context: parent.Child(), Parent: parent.Span, Name: name, Attributes: attributes,
		Start: e.Time.Add(-time.Duration(e.Seconds * float64(time.Second)))}
}

func (s *spans) watch(e journal.Event) {
	if e.Row != s.row { // a batch's rows are attempts of their own
		return
	}
	s.mu.Lock()
	defer s.mu.Unlock()
	switch span := s.open[e.Addr]; e.Type {
	case journal.StepStart:
		s.open[e.Addr] = s.begin(e, "step "+path.Base(e.Step), map[string]any{"praison.step": e.Step})
	case journal.Prompt:
		if step := s.open[journal.Addr{Step: e.Step}]; step != nil && e.Name != "" {
			step.Name = "invoke_agent " + e.Name
			step.Attributes["gen_ai.operation.name"] = "invoke_agent"
			step.Attributes["gen_ai.agent.name"] = e.Name
		}
		if prompt, _ := journal.Payload[agent.Prompt](e); s.CapturesContent() {
			s.asked[e.Step] = append(s.asked[e.Step], prompt.Messages...)
		}
	case journal.ModelReply, journal.ModelWaste, journal.Embedded:
		s.modelCall(e)
	case journal.ToolStart:
		start, _ := journal.Payload[agent.CallStart](e)
		s.open[e.Addr] = s.begin(e, "execute_tool "+e.Name,
			map[string]any{"gen_ai.operation.name": "execute_tool", "gen_ai.tool.name": e.Name, "gen_ai.tool.call.arguments": s.content(start.Args)})
	case journal.ToolEnd, journal.StepEnd:
		if span == nil {
			return // a call of an earlier attempt, whose outcome is unknown
		}
		if e.Type == journal.ToolEnd {
			end, _ := journal.Payload[agent.CallEnd](e)
			span.Attributes["gen_ai.tool.call.result"] = s.content(end.Text)
		} else if e.Text == flow.Reused {
			span.Attributes["praison.reused"] = true
		}
		delete(s.open, e.Addr)
		s.end(span, e.Time, e.Status, e.Error)
	}
}

func (s *spans) modelCall(e journal.Event) {
	reply, _ := journal.Payload[llm.Reply](e)
	conventional := map[string]string{"azure": "azure.ai.openai", "bedrock": "aws.bedrock", "gemini": "gcp.gemini",
		"vertex_ai": "gcp.vertex_ai", "mistral": "mistral_ai", "xai": "x_ai"}
	model := strings.TrimPrefix(reply.Model, reply.Provider+"/")
	operation := "chat"
	if e.Type == journal.Embedded {
		operation, e.Status = "embeddings", fault.Success
	}
	span := s.begin(e, strings.TrimSpace(operation+" "+model), map[string]any{"gen_ai.operation.name": operation, "gen_ai.request.model": model,
		"gen_ai.provider.name": cmp.Or(conventional[reply.Provider], reply.Provider)})
	span.Client = true
	addUsage(span, "gen_ai.usage.", reply.Usage)
	if s.CapturesContent() && e.Type == journal.ModelReply {
		span.Attributes["gen_ai.input.messages"], span.Attributes["gen_ai.output.messages"] = s.messages(s.asked[e.Step]...), s.messages(reply.Message)
		delete(s.asked, e.Step)
	}
	s.end(span, e.Time, cmp.Or(e.Status, fault.Failed), "")
}

func addUsage(span *trace.Span, prefix string, usage llm.Usage) {
	maps.Copy(span.Attributes, map[string]any{prefix + "input_tokens": usage.Input, prefix + "output_tokens": usage.Output,
		prefix + "cache_read.input_tokens": usage.Cached, prefix + "cache_creation.input_tokens": usage.CacheWrites})
	if !usage.Unpriced {
		span.Attributes[prefix+"cost"] = usage.Cost
	}
}

// content returns a text as a span may hold it, which by default is not at all.
func (s *spans) content(text string) string {
	if !s.CapturesContent() {
		return ""
	}
	return tools.Clip(guard.MaskTokens(text), maxTraced)
}

func (s *spans) messages(list ...llm.Message) string {
	messages := []any{}
	for _, message := range list {
		parts, finish := []any{}, "stop"
		if message.Text != "" {
			parts = append(parts, map[string]string{"type": "text", "content": s.content(message.Text)})
		}
		for _, call := range message.Calls {
			parts = append(parts, map[string]string{"type": "tool_call", "id": call.ID, "name": call.Name, "arguments": s.content(call.Args)})
			finish = "tool_call"
		}
		encoded := map[string]any{"role": message.Role, "parts": parts}
		messages = append(messages, encoded)
		if message.Role == llm.Assistant {
			encoded["finish_reason"] = finish
		}
	}
	return string(journal.JSON(messages))
}

// end exports a span. An error's text counts as content, since it may quote an answer or a result.
func (s *spans) end(span *trace.Span, at time.Time, status fault.Status, cause string) {
	span.End = at
	if status != fault.Success && status != fault.Waiting {
		span.Failed, span.Error, span.Attributes["error.type"] = true, s.content(cause), string(status)
	}
	s.Export(*span)
}

// finish ends the attempt's span, and those of calls that it cut short.
func (s *spans) finish(result Result) {
	s.mu.Lock()
	defer s.mu.Unlock()
	now := time.Now()
	for _, span := range s.open {
		s.end(span, now, result.Status, "")
	}
	// Under a name of our own, since collectors add up the conventional ones over a trace.
	addUsage(s.root, "praison.usage.", result.Metrics.Usage)
	s.root.Attributes["praison.status"] = string(result.Status)
	s.end(s.root, now, result.Status, *cmp.Or(result.Error, new("")))
}
