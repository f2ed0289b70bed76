package reshape

import (
	"regexp"
	"slices"
	"sort"

	"github.com/tokentape/tokentape/analyze/stream"
	"github.com/tokentape/tokentape/formats/dialect"
)

// An Edit puts With in place of an event's Raw[Start:End].
type Edit struct {
	Start, End int
	With       []byte
}

// Edit makes changes that are in order and do not overlap. Splits stay by the
// bytes around them, and a piece takes in what is added at its edges.
func (e *Event) Edit(edits ...Edit) {
	if len(edits) == 0 {
		return
	}
	size := len(e.Raw)
	for _, edit := range edits {
		size += len(edit.With) - (edit.End - edit.Start)
	}
	raw := make([]byte, 0, size)
	newEnds := make([]int, len(edits))
	from := 0
	for i, edit := range edits {
		raw = append(raw, e.Raw[from:edit.Start]...)
		raw = append(raw, edit.With...)
		newEnds[i] = len(raw)
		from = edit.End
	}
	e.Raw = append(raw, e.Raw[from:]...)

	// moved returns the new place of at, given that the edits which start before limit come before it.
	moved := func(at, limit int) int {
		last := sort.Search(len(edits), func(i int) bool { return edits[i].Start >= limit }) - 1
		if last < 0 {
			return at
		}
		return newEnds[last] + max(at-edits[last].End, 0)
	}
	var splits []int
	for _, at := range e.Splits {
		if to := moved(at, at); to > 0 && to < len(e.Raw) {
			splits = append(splits, to)
		}
	}
	e.Splits = slices.Compact(splits)
	e.Pieces = slices.Clone(e.Pieces)
	for i, p := range e.Pieces {
		e.Pieces[i].Start = moved(p.Start, p.Start)
		e.Pieces[i].End = moved(p.End, p.End+1)
	}
}

// ReplaceAll replaces the first group of each match, and reports whether there was any.
func (e *Event) ReplaceAll(pattern *regexp.Regexp, with string) bool {
	var edits []Edit
	for _, match := range pattern.FindAllSubmatchIndex(e.Raw, -1) {
		edits = append(edits, Edit{match[2], match[3], []byte(with)})
	}
	e.Edit(edits...)
	return len(edits) > 0
}

// Text returns a piece as it is spelled in JSON.
func (e *Event) Text(p stream.PieceSpan) []byte { return e.Raw[p.Start:p.End] }

// Map returns the response with change applied to a copy of each event. It must
// replace the event's slices, and not write into them.
func (r Response) Map(change func(i int, e *Event)) Response {
	r.Events = slices.Clone(r.Events)
	for i := range r.Events {
		change(i, &r.Events[i])
	}
	return r
}

// Tidy returns the response with one event in each read.
func (r Response) Tidy() Response {
	return r.Map(func(_ int, e *Event) {
		e.Splits = nil
		e.Merged = false
	})
}

// Only returns the response with the events that keep accepts.
func (r Response) Only(keep func(i int) bool) Response {
	var kept []Event
	for i, e := range r.Events {
		if keep(i) {
			kept = append(kept, e)
		} else if len(kept) > 0 && !e.Merged {
			kept[len(kept)-1].Merged = false // the read still ends here
		}
	}
	r.Events = kept
	return r
}

// Fuse is like [Response.Only], but the text stays whole: a piece that goes joins
// the last one before it that stays, or else the first one after it.
func (r Response) Fuse(keep func(i int) bool) Response {
	type addition struct{ before, after []byte }
	additions := make([][]addition, len(r.Events))
	latest := map[dialect.Channel]*addition{}
	early := map[dialect.Channel][]byte{}
	for i, e := range r.Events {
		additions[i] = make([]addition, len(e.Pieces))
		for j, p := range e.Pieces {
			switch host := latest[p.Channel]; {
			case keep(i):
				additions[i][j].before = early[p.Channel]
				delete(early, p.Channel)
				latest[p.Channel] = &additions[i][j]
			case host != nil:
				host.after = append(host.after, e.Text(p)...)
			default:
				early[p.Channel] = append(early[p.Channel], e.Text(p)...)
			}
		}
	}
	return r.Map(func(i int, e *Event) {
		var edits []Edit
		for j, p := range e.Pieces {
			edits = append(edits, Edit{p.Start, p.Start, additions[i][j].before}, Edit{p.End, p.End, additions[i][j].after})
		}
		e.Edit(edits...)
	}).Only(keep)
}

// Without returns the response less the events that are about unwanted channels
// alone. Where such an event opened a block, the one that closes it goes too.
func (r Response) Without(unwanted func(dialect.Channel) bool) Response {
	wanted := func(c dialect.Channel) bool { return !unwanted(c) }
	dropped := make([]bool, len(r.Events))
	isOpen := false
	for i, e := range r.Events {
		switch {
		case len(e.Channels) > 0:
			dropped[i] = !slices.ContainsFunc(e.Channels, wanted)
			isOpen = dropped[i] && e.Role != Closing && (isOpen || e.Role == Frame)
		case isOpen && e.Role == Frame:
			dropped[i] = true
			isOpen = false
		}
	}
	r.Calls = slices.DeleteFunc(slices.Clone(r.Calls), func(c Call) bool { return unwanted(c.Channel) })
	return r.Only(func(i int) bool { return !dropped[i] })
}
