package store

import (
	"errors"
	"slices"
	"sync"
	"testing"
	"time"
)

func at(text string) time.Time { return must(time.Parse(time.RFC3339, text)) }

func nameOf(s Schedule) ([]byte, error) { return []byte(s.Name), nil }

func TestEachFiringIsClaimedOnceAfterDowntime(t *testing.T) {
	s := fresh(t)
	start := at("2030-01-01T09:00:00Z")
	for _, schedule := range []Schedule{
		{Name: "once", Address: "bot/1", Timing: Timing{Next: start}},
		{Name: "hourly", Address: "bot/1", Timing: Timing{Next: start, Every: time.Hour}},
		{Name: "mornings", Address: "bot/2", Timing: Timing{Next: start, Cron: "0 10 * * *", Zone: "Europe/Paris"}},
		{Name: "another bot's", Address: "other/bot/1", Timing: Timing{Next: start}},
		{Name: "a recipe's", Timing: Timing{Next: start}},
	} {
		must(0, s.AddSchedule(t.Context(), schedule))
	}
	now := at("2030-01-05T12:30:00Z")
	full := errors.New("the inbox is full")
	if due, err := s.Inbox("bot/").AddDue(t.Context(), now, func(Schedule) ([]byte, error) { return nil, full }); due != nil || !errors.Is(err, full) {
		t.Fatalf("a delivery that fails gives %v, %v", due, err)
	}

	var mu sync.Mutex
	var fired []string
	var wg sync.WaitGroup
	for range 4 {
		wg.Go(func() {
			poller := At(s.path)
			defer poller.Close()
			for _, entry := range must(poller.Inbox("bot/").AddDue(t.Context(), now, nameOf)) {
				mu.Lock()
				fired = append(fired, string(entry.Message)+" "+entry.ID)
				mu.Unlock()
			}
		})
	}
	wg.Wait()
	if want := []string{"once schedule-1-1893488400000", "hourly schedule-2-1893488400000", "mornings schedule-3-1893488400000"}; !slices.Equal(fired, want) {
		t.Errorf("fired %q, want %q", fired, want)
	}
	var left []string
	for _, schedule := range must(s.Schedules(t.Context(), "")) {
		left = append(left, schedule.Name+schedule.Next.UTC().Format(" 2 15:04"))
	}
	if want := []string{"another bot's 1 09:00", "a recipe's 1 09:00", "hourly 5 13:00", "mornings 6 09:00"}; !slices.Equal(left, want) {
		t.Errorf("left %q, want %q", left, want)
	}
}

func TestFiringsDoNotPileUpBehindOneThatIsNotDone(t *testing.T) {
	s, start := fresh(t), at("2030-01-01T09:00:00Z")
	must(0, s.AddSchedule(t.Context(), Schedule{Name: "often", Address: "bot/1", Timing: Timing{Next: start, Every: time.Minute}}))
	inbox := s.Inbox("bot/")
	due := func(after time.Duration) []InboxEntry {
		return must(inbox.AddDue(t.Context(), start.Add(after), nameOf))
	}
	first := due(0)
	if behind := due(time.Minute); len(first) != 1 || len(behind) != 0 {
		t.Fatalf("fired %v, and then %v", first, behind)
	}
	must(0, inbox.Done(t.Context(), first[0].Seq))
	if skipped, next := due(90*time.Second), due(2*time.Minute); len(skipped) != 0 || len(next) != 1 {
		t.Errorf("once it was done, fired %v and %v", skipped, next)
	}
}

func TestCronKeepsToTheWallClock(t *testing.T) {
	for _, c := range []struct{ why, cron, now, want string }{
		{"a time that comes twice fires once", "30 1 * * *", "2030-11-03T01:30:00-04:00", "2030-11-04T01:30:00-05:00"},
		{"an hourly one fires in both hours", "30 * * * *", "2030-11-03T01:30:00-04:00", "2030-11-03T01:30:00-05:00"},
		{"a skipped time fires an hour on", "30 2 * * *", "2030-03-10T00:00:00-05:00", "2030-03-10T03:30:00-04:00"},
		{"either day field is enough", "0 9 20 * mon", "2030-01-01T00:00:00-05:00", "2030-01-07T09:00:00-05:00"},
	} {
		if got := must(Timing{Cron: c.cron, Zone: "America/New_York"}.After(at(c.now))); !got.Equal(at(c.want)) {
			t.Errorf("%s: got %v, want %s", c.why, got, c.want)
		}
	}
}
