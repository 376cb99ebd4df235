package planning

import (
	"cmp"
	"context"
	"fmt"
	"strings"
	"time"

	"praison/internal/fault"
	"praison/internal/store"
	"praison/internal/tools"
)

const (
	timeFormat = "Mon 2006-01-02 15:04:05 MST"
	neverFires = "nothing will fire it: only schedules made in a chat of `praison bot serve` fire"
)

type addScheduleArgs struct {
	Name     string `json:"name" jsonschema:"A short name, to cancel it by"`
	Schedule string `json:"schedule" jsonschema:"When: 'in 2 hours', 'tomorrow at 9:00', '2030-03-01 09:00', 'every 30m', 'every weekday at 8:30' or cron such as '0 9 1 * *'"`
	Message  string `json:"message,omitempty" jsonschema:"What you are to do then, such as: Remind the user to call Sam"`
	Zone     string `json:"tz,omitempty" jsonschema:"The user's time zone, such as Europe/Paris; default: this machine's"`
}

func addSchedule(ctx context.Context, run *tools.Run, args addScheduleArgs) (tools.Result, error) {
	if run.Chat == nil {
		return tools.Result{}, fault.New(fault.Failed, "the schedule was not saved, since %s", neverFires).WithHint("to run a recipe on a timetable, use cron or your CI")
	}
	if run.Chat.Scheduled {
		return tools.Result{}, fault.New(fault.Invalid, "a turn that a schedule started cannot add schedules").WithHint("do the scheduled work now")
	}
	if err := tidy(run, &args.Name, &args.Schedule, &args.Message, &args.Zone); err != nil {
		return tools.Result{}, err
	}
	if args.Name == "" {
		return tools.Result{}, fault.New(fault.Invalid, "the name is empty")
	}
	timing, err := parseTiming(args.Schedule, args.Zone, time.Now())
	if err != nil {
		return tools.Result{}, err
	}
	schedule := store.Schedule{Scope: run.Scope, Name: args.Name, Message: cmp.Or(args.Message, args.Name), Timing: timing,
		Address: run.Chat.Address, Origin: run.Chat.Origin}
	if err := run.Store.AddSchedule(ctx, schedule); err != nil {
		return tools.Result{}, err
	}
	line, err := showSchedule(schedule)
	return tools.Result{Text: "Saved " + line}, err
}

func listSchedules(ctx context.Context, run *tools.Run, _ struct{}) (tools.Result, error) {
	schedules, err := run.Store.Schedules(ctx, run.Scope)
	if err != nil {
		return tools.Result{}, err
	}
	if len(schedules) == 0 {
		return tools.Result{Note: "There are no schedules."}, nil
	}
	lines := make([]string, len(schedules))
	for i, schedule := range schedules {
		if lines[i], err = showSchedule(schedule); err != nil {
			return tools.Result{}, err
		}
	}
	return tools.Result{Text: strings.Join(lines, "\n")}, nil
}

type removeScheduleArgs struct {
	Name string `json:"name" jsonschema:"The schedule's name"`
}

func removeSchedule(ctx context.Context, run *tools.Run, args removeScheduleArgs) (tools.Result, error) {
	removed, err := run.Store.RemoveSchedule(ctx, run.Scope, strings.TrimSpace(args.Name))
	if err != nil {
		return tools.Result{}, err
	}
	if !removed {
		return tools.Result{}, fault.New(fault.Invalid, "there is no schedule named %q", args.Name).WithHint("schedule_list shows their names")
	}
	return tools.Textf("Removed the schedule %q.", args.Name)
}

func showSchedule(schedule store.Schedule) (string, error) {
	zone, err := schedule.Location()
	if err != nil {
		return "", err
	}
	when := "once, at"
	if schedule.Every > 0 {
		when = "every " + showDuration(schedule.Every) + ", next at"
	} else if schedule.Cron != "" {
		when = fmt.Sprintf("cron %q, next at", schedule.Cron)
	}
	line := fmt.Sprintf("%q: %s %s, with the message %q", schedule.Name, when, schedule.Next.In(zone).Format(timeFormat), schedule.Message)
	if schedule.Address == "" { // an earlier release saved it outside a bot
		line += "; but " + neverFires
	}
	return line, nil
}

// showDuration leaves out the units that are zero at the end: 2h, not 2h0m0s.
func showDuration(d time.Duration) string {
	return strings.NewReplacer("h0m0s", "h", "m0s", "m").Replace(d.String())
}
