package planning

import (
	"cmp"
	"context"
	"fmt"
	"strings"

	"praison/internal/fault"
	"praison/internal/store"
	"praison/internal/tools"
)

type addTodoArgs struct {
	Task     string `json:"task" jsonschema:"What is to be done"`
	Priority string `json:"priority,omitempty" enum:"low,medium,high" jsonschema:"Default: medium"`
	Category string `json:"category,omitempty" jsonschema:"A word to group items by"`
}

func addTodo(ctx context.Context, run *tools.Run, args addTodoArgs) (tools.Result, error) {
	if err := tidy(run, &args.Task, &args.Category); err != nil {
		return tools.Result{}, err
	}
	if args.Task == "" {
		return tools.Result{}, fault.New(fault.Invalid, "the task is empty")
	}
	todo, err := run.Store.AddTodo(ctx, run.Scope, store.Todo{
		Task: args.Task, Status: "pending", Priority: cmp.Or(args.Priority, "medium"), Category: args.Category})
	if err != nil {
		return tools.Result{}, err
	}
	return tools.Textf("Added %s", showTodo(todo))
}

type listTodosArgs struct {
	Status   string `json:"status,omitempty" enum:"all,pending,in_progress,completed,cancelled" jsonschema:"Default: all"`
	Category string `json:"category,omitempty" jsonschema:"Show only this category"`
}

func listTodos(ctx context.Context, run *tools.Run, args listTodosArgs) (tools.Result, error) {
	if args.Status == "all" {
		args.Status = ""
	}
	todos, err := run.Store.Todos(ctx, run.Scope, args.Status, strings.TrimSpace(args.Category))
	switch {
	case err != nil:
		return tools.Result{}, err
	case len(todos) == 0 && args == listTodosArgs{}:
		return tools.Result{Note: "The todo list is empty."}, nil
	case len(todos) == 0:
		return tools.Result{Note: "No todo matches."}, nil
	}
	lines := make([]string, len(todos))
	for i, todo := range todos {
		lines[i] = showTodo(todo)
	}
	return tools.Result{Text: strings.Join(lines, "\n")}, nil
}

type updateTodoArgs struct {
	ID       int    `json:"todo_id" jsonschema:"The item's id"`
	Status   string `json:"status,omitempty" enum:"pending,in_progress,completed,cancelled"`
	Task     string `json:"task,omitempty" jsonschema:"New wording"`
	Priority string `json:"priority,omitempty" enum:"low,medium,high"`
	Category string `json:"category,omitempty"`
}

func updateTodo(ctx context.Context, run *tools.Run, args updateTodoArgs) (tools.Result, error) {
	if err := tidy(run, &args.Task, &args.Category); err != nil {
		return tools.Result{}, err
	}
	if args == (updateTodoArgs{ID: args.ID}) {
		return tools.Result{}, fault.New(fault.Invalid, "nothing to change").WithHint("give status, task, priority or category")
	}
	todo, err := run.Store.UpdateTodo(ctx, run.Scope, store.Todo{
		ID: args.ID, Task: args.Task, Status: args.Status, Priority: args.Priority, Category: args.Category})
	if err != nil {
		return tools.Result{}, err
	}
	return tools.Textf("Updated %s", showTodo(todo))
}

func showTodo(todo store.Todo) string {
	line := fmt.Sprintf("todo %d [%s, %s priority", todo.ID, todo.Status, todo.Priority)
	if todo.Category != "" {
		line += ", " + todo.Category
	}
	return line + "]: " + todo.Task
}
