package fault

// Status is how a command ended. Scripts read it from --json and from the exit code.
type Status string

// The statuses, in the order of their exit codes.
const (
	Success     Status = "success"
	DryRun      Status = "dry_run"
	Rejected    Status = "rejected"         // the run worked, and fail_if said no
	Invalid     Status = "validation_error" // a bad recipe or call
	Failed      Status = "failed"
	Denied      Status = "policy_denied"
	Timeout     Status = "timeout" // a time, token or cost budget ran out
	MissingDeps Status = "missing_deps"
	NotFound    Status = "not_found"
	Waiting     Status = "waiting" // for a person, or for a provider's batch service; no process is held meanwhile
	Interrupted Status = "interrupted"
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
