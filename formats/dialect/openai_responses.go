package dialect

import (
	"cmp"
	"strings"

	"github.com/tokentape/tokentape/formats/jsonview"
)

var openaiResponses = &Dialect{
	Name:               "openai-responses",
	SequenceRises:      true,
	InputIncludesCache: true,
	MaySummarise:       true,
	errorEvent:         "event: error\n" + `data: {"type":"error","code":"server_error","message":%s}`,
	ending:             Ending{Terminator: "response.completed"},
	recognises: func(event value) bool {
		return strings.HasPrefix(event.Get("type").Text(), "response.") || event.Get("object").Is("response")
	},
	socket:     responsesSocket,
	serves:     endsIn("/responses"),
	isFragment: func(event value) bool { return event.Has("type") && !event.Has("output") },
	isOther:    isPoll,
	isBackgroundResult: func(reply value) bool {
		return is(reply.Get("background"), jsonview.True) && !reply.Get("status").Is("cancelled")
	},
	identify: func(event value) (model, id value) { return modelAndID(event.Get("response").Or(event)) },
	newDecoder: func() decoder {
		return (&responsesDecoder{byIndex: map[int]*responseItem{}, byID: map[string]*responseItem{}}).decode
	},
}

type responsesDecoder struct {
	started, concluded bool
	createdID          string
	items              []*responseItem
	byIndex            map[int]*responseItem
	byID               map[string]*responseItem
}

// responseStreams gives, for each family of delta and done events, the output
// it carries, the item that may have it, and the done event's field.
var responseStreams = map[string]struct {
	sort        ChannelType
	item, whole string
}{
	"output_text":             {Text, "message", "text"},
	"refusal":                 {Refusal, "message", "refusal"},
	"reasoning_text":          {Reasoning, "reasoning", "text"},
	"reasoning":               {Reasoning, "reasoning", "text"},
	"reasoning_summary_text":  {Summary, "reasoning", "text"},
	"function_call_arguments": {Arguments, "function_call", "arguments"},
	"custom_tool_call_input":  {Arguments, "custom_tool_call", "input"},
}

func (d *responsesDecoder) decode(event value, out *facts) {
	if event.Get("object").Is("response") {
		d.conclude(event, out)
		return
	}
	if number := event.Get("sequence_number"); is(number, jsonview.Number) {
		out.add(Fact{Kind: Sequence, Value: number})
	}
	kind, known := strings.CutPrefix(event.Get("type").Text(), "response.")
	if !known {
		if kind == "ping" || kind == "keepalive" {
			out.mark(Ping)
		}
		return
	}
	if kind == "created" && d.started {
		out.say(OutOfOrder, "a second response.created")
	} else if !d.started && needsStart(kind) {
		out.say(OutOfOrder, "response.%s comes before response.created", kind)
		defer func() { out.steady = false }() // a like event would not be out of order again
	}
	d.started = d.started || kind == "created" || needsStart(kind)

	switch kind {
	case "created":
		d.createdID = cmp.Or(d.createdID, event.Get("response").Get("id").Text())
	case "completed", "incomplete", "failed", "done":
		d.compareWithStart(event.Get("response"), out)
		d.conclude(event.Get("response"), out)
	case "content_part.added":
		d.find(event, event.Get("item_id")).hasPart = true
	case "output_item.added", "output_item.done":
		item := event.Get("item")
		d.whole(d.find(event, item.Get("id")), item, kind == "output_item.done", out)
	case "content_part.done":
		item := d.find(event, event.Get("item_id"))
		if sort, words, known := responsePart(event.Get("part")); known {
			out.snapshot(Channel{Type: sort, Block: item.channel.Block, Part: int32(event.Get("content_index").IntOr(0))}, words)
		}
	default:
		d.stream(event, kind, out)
	}
}

// needsStart leaves out the kinds of event that are unknown, which may come anywhere.
func needsStart(kind string) bool {
	return kind == "in_progress" || kind == "completed" || kind == "incomplete" || strings.Contains(kind, ".")
}

// find returns the item that an event is about, or adds one.
// It needs both position and id: some gateways give every event a new item id, and others give all items the same.
func (d *responsesDecoder) find(event, id value) *responseItem {
	index := event.Get("output_index").IntOr(-1)
	item := d.byIndex[index]
	isAdded := event.Get("type").Is("response.output_item.added")
	if item != nil && id.HasText() && id.Is(item.id) {
		addedTwice := isAdded && item.isOpen && event.Get("item").Get("type").Is(item.kind)
		if !isAdded || addedTwice {
			return item
		}
	}
	if other := d.byID[id.Text()]; other != nil && id.HasText() && !isAdded {
		return other
	}
	if item == nil || isAdded {
		item = d.newItem()
		item.id = id.Text()
		d.byID[item.id] = item
		if index >= 0 || !id.HasText() {
			d.byIndex[index] = item
		}
	}
	return item
}

func (d *responsesDecoder) newItem() *responseItem {
	item := &responseItem{channel: Channel{Block: int32(len(d.items) + 1)}, firstParts: map[ChannelType]int32{}}
	d.items = append(d.items, item)
	return item
}

func (d *responsesDecoder) stream(event value, kind string, out *facts) {
	family, stage, _ := strings.Cut(kind, ".")
	stream, known := responseStreams[family]
	if !known {
		if stage == "delta" {
			out.piece(Channel{Type: Aside}, event.Get("delta"))
		}
		return
	}
	item := d.find(event, event.Get("item_id"))
	c := item.channel.as(stream.sort)
	c.Part = int32(event.Get("content_index").Or(event.Get("summary_index")).IntOr(0))
	switch stage {
	case "done":
		out.snapshot(c, event.Get(stream.whole))
	case "delta":
		switch {
		case !item.isOpen:
			out.say(OutOfOrder, "response.%s is for an item that is not open", kind)
		case item.kind != stream.item && item.kind != "":
			out.say(OutOfOrder, "response.%s is for an item of type %s", kind, item.kind)
		case family == "output_text" && !item.hasPart:
			out.say(OutOfOrder, "response.%s is for an item that had no content_part.added", kind)
		}
		if _, begun := item.firstParts[c.Type]; !begun {
			item.firstParts[c.Type] = c.Part
		}
		out.piece(c, event.Get("delta"))
		out.steady = true
	}
}

// whole reads an item as it opens or closes.
func (d *responsesDecoder) whole(item *responseItem, body value, done bool, out *facts) {
	item.kind = body.Get("type").Text()
	item.isOpen = !done
	switch item.kind {
	case "function_call", "custom_tool_call":
		item.functionCall(body, done, out)
		if done {
			out.snapshot(item.channel.as(Arguments), body.Get("arguments").Or(body.Get("input")))
		}
	case "message", "reasoning":
		if done {
			item.restate(body.Get("summary"), body.Get("content"), out)
		}
	default:
		out.mark(Opaque)
		if isBuiltInClientCall(item.kind, body) {
			item.builtInCall(body, done, out)
		}
	}
}

// compareWithStart looks, as the final response comes, for a change of id and for items that are still open.
func (d *responsesDecoder) compareWithStart(response value, out *facts) {
	if id := response.Get("id"); id.HasText() && d.createdID != "" && !id.Is(d.createdID) {
		out.changedID(d.createdID, id.Text())
	}
	for _, item := range d.items {
		if item.isOpen && !d.concluded {
			out.say(Unclosed, "an item of type %s never gets its output_item.done", item.kind)
		}
	}
}

// conclude reads the final response, which restates every item.
func (d *responsesDecoder) conclude(response value, out *facts) {
	if d.concluded {
		return
	}
	d.concluded = true
	// An item is new if none of its kind was streamed. One that was never opened may be of any kind.
	streamed := map[string]bool{}
	for _, item := range d.items {
		streamed[item.kind] = true
	}
	for position, body := range response.Get("output").Elements() {
		item := d.byID[body.Get("id").Text()]
		if placed := d.byIndex[position]; placed != nil && body.Get("type").Is(placed.kind) {
			idNamesAnother := item != nil && body.Get("id").HasText() && item.id != placed.id
			if !idNamesAnother {
				item = placed
			}
		}
		if !streamed[""] && !streamed[body.Get("type").Text()] {
			item = d.newItem()
		}
		if item != nil && (item.kind == "" || body.Get("type").Is(item.kind)) {
			d.whole(item, body, true, out)
		}
	}
	out.openaiUsage(response.Get("usage"))
	out.failure(response.Get("error"))
	status := response.Get("status")
	if status.Is("failed") && !response.Get("error").Exists() {
		out.say(Failure, "the response's status is failed")
	}
	if limit := response.Get("incomplete_details").Get("reason"); limit.Exists() || status.Is("incomplete") {
		out.mark(Opaque) // a limit explains why there may be nothing to read
	}
	out.finish(Channel{}, status)
	out.mark(End)
}
