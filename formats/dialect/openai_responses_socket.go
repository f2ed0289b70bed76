package dialect

import (
	"strings"

	"github.com/tokentape/tokentape/formats/jsonview"
)

// Over a socket, Responses has the events that it has in SSE, one to a message.
var responsesSocket = &socketAPI{
	recognises: func(message value) bool {
		if message.Get("type").Is("response.create") {
			return message.Has("input") || message.Has("model")
		}
		return message.Get("response").Get("object").Is("response")
	},
	serves: endsIn("/responses"),
	newRouter: func(split *socketSplit) socketRouter {
		return &responsesRouter{socketSplit: split, lanes: map[string]*lane{}}
	},
	place: func(message value) socketPlace {
		kind := message.Get("type").Text()
		return socketPlace{lane: message.Get("stream_id").Text(), begins: kind == "response.created", ends: endsResponse(kind)}
	},
}

func endsResponse(kind string) bool {
	switch kind {
	case "error", "response.completed", "response.incomplete", "response.failed", "response.done", "response.cancelled":
		return true
	default:
		return false
	}
}

// A responsesRouter goes by order, since deltas do not name their response.
type responsesRouter struct {
	*socketSplit
	// lanes are by stream_id. Different lanes interleave.
	lanes map[string]*lane
}

// A lane is requests that are answered one after another.
type lane struct {
	queue     []*Generation
	lastEnded *Generation
}

func (r *responsesRouter) laneOf(m *socketMessage) *lane {
	id := m.root.Get("stream_id").Text()
	if r.lanes[id] == nil {
		r.lanes[id] = new(lane)
	}
	return r.lanes[id]
}

func (r *responsesRouter) fromClient(m *socketMessage) {
	if !m.root.Get("type").Is("response.create") {
		return
	}
	g := r.begin(m.At.Duration)
	last := len(g.Turn.Sent) - 1
	g.Turn.Asked = g.Turn.Sent[last].Data
	g.Turn.WantsNoOutput = is(m.root.Get("generate"), jsonview.False)
	lane := r.laneOf(m)
	lane.queue = append(lane.queue, g)
}

func (r *responsesRouter) fromServer(m *socketMessage) {
	lane := r.laneOf(m)
	kind := m.root.Get("type").Text()
	g := r.find(lane, kind, m)
	if g == nil {
		return
	}
	g.addReply(m)
	response := m.root.Get("response")
	if g.ID == "" {
		g.ID = response.Get("id").Text()
	}
	if endsResponse(kind) {
		if response.Get("status").Is("cancelled") {
			g.Turn.Cancelled = "the response was cancelled"
		}
		g.endAt(m.At)
		lane.dropEnded()
	}
}

// find returns the generation that a server's message is part of, or nil if it is about the socket.
func (r *responsesRouter) find(lane *lane, kind string, m *socketMessage) *Generation {
	lane.dropEnded()
	head := firstOf(lane.queue)
	id := m.root.Get("response").Get("id")
	isStart := kind == "response.created"
	switch {
	case kind == "error" && head == nil && !m.root.Has("stream_id"):
		return r.oldestOpen()
	case !strings.HasPrefix(kind, "response."):
		return head
	case !isStart && lane.lastEnded != nil && (head == nil || head.ID == "" && id.HasText() && id.Is(lane.lastEnded.ID)):
		return lane.lastEnded // as when response.failed follows an error
	case head == nil:
		lane.queue = append(lane.queue, r.beginUnasked(m))
	case isStart && head.ID != "" && !id.Is(head.ID) && len(lane.queue) > 1:
		head.Turn.Abandoned = true
		lane.queue = lane.queue[1:]
	}
	return lane.queue[0]
}

func (l *lane) dropEnded() {
	for len(l.queue) > 0 && l.queue[0].Ended {
		l.lastEnded = l.queue[0]
		l.queue = l.queue[1:]
	}
}

func (r *responsesRouter) end() {}
