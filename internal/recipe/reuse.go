package recipe

import (
	"math"
	"strconv"
	"strings"
	"time"

	"praison/internal/yamldoc"
)

// Reuse is the greatest age of a cached reply that may stand for a new one. Zero leaves it to what is around.
type Reuse time.Duration

// What false and true mean.
const (
	Never  Reuse = -1
	Always Reuse = math.MaxInt64
)

// ReuseForms says what ParseReuse takes.
const ReuseForms = "true, false, or an age such as 12h or 7d"

// ParseReuse reads one of ReuseForms.
func ParseReuse(text string) (Reuse, bool) {
	if on, ok := yamldoc.ParseBool(text); ok && on {
		return Always, true
	} else if ok {
		return Never, true
	}
	if count, inDays := strings.CutSuffix(text, "d"); inDays {
		days, err := strconv.ParseFloat(strings.TrimSpace(count), 64)
		return Reuse(min(days, 36500) * float64(24*time.Hour)), err == nil && days > 0
	}
	age, ok := yamldoc.ParseDuration(text)
	return Reuse(age), ok
}

func reuse(f *yamldoc.Fields) Reuse {
	n := f.Get("reuse")
	if !n.Exists() {
		return 0
	}
	age, ok := ParseReuse(n.Text())
	if !ok && n.IsScalar() {
		_ = n.Want(ReuseForms)
	}
	return age
}
