package fault

// Status is how a command ended. Scripts read it from --json and from the exit code.
type Status string

// The statuses, in the order of their exit codes.
const (
	Success     Status = "success"          // the run worked
	DryRun      Status = "dry_run"          // the plan was shown, and nothing ran
	Rejected    Status = "rejected"         // the run worked, and the recipe's `fail_if` said no
	Invalid     Status = "validation_error" // a bad recipe or call, an unknown tool or a missing variable
	Failed      Status = "failed"           // the run failed
	Denied      Status = "policy_denied"    // the run needs a permission that it lacks
	Timeout     Status = "timeout"          // a time, token or cost budget ran out, which text for people calls "limit reached"
	MissingDeps Status = "missing_deps"     // a key, a program or a required environment variable is missing
	NotFound    Status = "not_found"        // there is no such recipe
	Waiting     Status = "waiting"          // the run waits for a person, or for a provider's batch service, and holds no process meanwhile
	Interrupted Status = "interrupted"      // by SIGINT; after SIGTERM the exit status is 143
)

// ExitCode is the process's exit status for s.
func (s Status) ExitCode() int {
	switch s {
	case Success, DryRun:
		return 0
	case Rejected:
		return 1
	case Invalid:
		return 2
	case Denied:
		return 4
	case Timeout:
		return 5
	case MissingDeps:
		return 6
	case NotFound:
		return 7
	case Waiting:
		return 8
	case Interrupted:
		return 130
	default:
		return 3
	}
}
