package state

import (
	"container/list"

	"github.com/thaw/thaw/agentd/loop"
)

// overhead is about what a pending record costs apart from its name and scaler.
const overhead = 256

// queue holds each function's latest record until it is written, the oldest first. The zero value is empty.
type queue struct {
	order      list.List
	byFunction map[string]*list.Element
	bytes      int
}

func (r *record) size() int { return overhead + len(r.Function) + len(r.Saved.Scaler) }

func (q *queue) put(r record) {
	q.remove(r.Function)
	if q.byFunction == nil {
		q.byFunction = map[string]*list.Element{}
	}
	q.byFunction[r.Function] = q.order.PushBack(&r)
	q.bytes += r.size()
}

func (q *queue) get(function string) (loop.Saved, bool) {
	element := q.byFunction[function]
	if element == nil {
		return loop.Saved{}, false
	}
	saved := element.Value.(*record).Saved
	if saved.DryRun != nil {
		// The caller will count on in it, while the record may be being written.
		saved.DryRun = new(*saved.DryRun)
	}
	return saved, true
}

func (q *queue) remove(function string) {
	if element := q.byFunction[function]; element != nil {
		q.bytes -= q.order.Remove(element).(*record).size()
		delete(q.byFunction, function)
	}
}

func (q *queue) oldest(most int) []*record {
	var records []*record
	for element := q.order.Front(); element != nil && len(records) < most; element = element.Next() {
		records = append(records, element.Value.(*record))
	}
	return records
}

// settle removes a record, or if it failed sends it to the back, unless a later one has taken its place.
func (q *queue) settle(r *record, failed bool) {
	switch element := q.byFunction[r.Function]; {
	case element == nil || element.Value != r:
	case failed:
		q.order.MoveToBack(element)
	default:
		q.remove(r.Function)
	}
}
