package document

import "time"

func (r *Reader) SetPageLimit(limit time.Duration) { r.pageLimit = limit }

// IdleChildren returns their process ids.
func (r *Reader) IdleChildren() (ids []int) {
	for _, c := range r.idle {
		ids = append(ids, c.cmd.Process.Pid)
	}
	return ids
}
