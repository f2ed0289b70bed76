package dialect

import (
	"strings"

	"github.com/tokentape/tokentape/formats/jsonview"
)

var openaiRealtime = &Dialect{
	Name:        "openai-realtime",
	ending:      Ending{Terminator: "response.done"},
	serves:      servesNothing,
	CountsAudio: true,
	socket: &socketAPI{
		recognises: isRealtime,
		serves:     endsIn("/realtime"),
		newRouter:  newRealtimeRouter,
		place: func(message value) socketPlace {
			id := message.Get("response_id").Or(message.Get("response").Get("id"))
			return socketPlace{lane: id.Text(), ends: message.Get("type").Is("response.done")}
		},
	},
	newDecoder: func() decoder { return (&realtimeDecoder{blocks: map[string]int32{}}).decode },
}

// isRealtime avoids the many names of events that Responses has too.
func isRealtime(message value) bool {
	kind := message.Get("type").Text()
	object := message.Get("session").Or(message.Get("response")).Or(message.Get("conversation")).Get("object")
	return strings.HasPrefix(object.Text(), "realtime.") || strings.HasPrefix(kind, "input_audio_buffer.") || strings.HasPrefix(kind, "conversation.item.")
}

// realtimeStreams gives, for each family of delta and done events, the output
// it carries and the done event's field. The shorter names are the beta's.
var realtimeStreams = map[string]struct {
	sort  ChannelType
	whole string
}{
	"output_text":             {Text, "text"},
	"text":                    {Text, "text"},
	"output_audio_transcript": {Text, "transcript"},
	"audio_transcript":        {Text, "transcript"},
	"output_audio":            {Unreadable, ""},
	"audio":                   {Unreadable, ""},
	"function_call_arguments": {Arguments, "arguments"},
	"mcp_call_arguments":      {Aside, "arguments"},
}

// A realtimeDecoder reads the events of one response.
type realtimeDecoder struct {
	// blocks number the items by their ids.
	blocks map[string]int32
}

func (d *realtimeDecoder) decode(event value, out *facts) {
	kind, isResponses := strings.CutPrefix(event.Get("type").Text(), "response.")
	if !isResponses {
		return
	}
	switch kind {
	case "output_item.added", "output_item.done":
		d.item(event.Get("item"), kind == "output_item.done", out)
	case "content_part.done":
		restateRealtimePart(d.channelOf(event), event.Get("part"), out)
	case "done":
		d.conclude(event, out)
	default:
		d.stream(event, kind, out)
	}
}

func (d *realtimeDecoder) block(itemID value) Channel {
	id := itemID.Text()
	if d.blocks[id] == 0 {
		d.blocks[id] = int32(len(d.blocks) + 1)
	}
	return Channel{Block: d.blocks[id]}
}

func (d *realtimeDecoder) channelOf(event value) Channel {
	c := d.block(event.Get("item_id"))
	c.Part = int32(event.Get("content_index").IntOr(0))
	return c
}

func (d *realtimeDecoder) stream(event value, kind string, out *facts) {
	family, stage, _ := strings.Cut(kind, ".")
	stream, known := realtimeStreams[family]
	if !known {
		return
	}
	c := d.channelOf(event).as(stream.sort)
	if stream.sort == Arguments {
		c.Part = 0
	}
	switch {
	case stage == "delta" && stream.sort == Unreadable:
		if event.Get("delta").HasText() {
			out.media(c)
		}
	case stage == "delta":
		out.piece(c, event.Get("delta"))
	case stage == "done" && stream.whole != "":
		restateUnlessEmpty(c, event.Get(stream.whole), out)
	}
}

func (d *realtimeDecoder) item(item value, done bool, out *facts) {
	c := d.block(item.Get("id"))
	switch item.Get("type").Text() {
	case "function_call":
		out.call(c, item.Get("call_id"), item.Get("name"))
		if done {
			restateUnlessEmpty(c.as(Arguments), item.Get("arguments"), out)
		}
	case "message":
		for i, part := range item.Get("content").Elements() {
			c.Part = int32(i)
			if done {
				restateRealtimePart(c, part, out)
			}
		}
	default:
		out.mark(Opaque)
	}
}

func restateRealtimePart(c Channel, part value, out *facts) {
	restateUnlessEmpty(c, part.Get("transcript").Or(part.Get("text")), out)
}

// restateUnlessEmpty allows for Azure Voice Live, which closes a full answer with an empty text.
func restateUnlessEmpty(c Channel, text value, out *facts) {
	if text.HasText() {
		out.snapshot(c, text)
	}
}

func (d *realtimeDecoder) conclude(event value, out *facts) {
	response := event.Get("response")
	for _, item := range response.Get("output").Elements() {
		// An item that was streamed under another id must not count twice.
		if len(d.blocks) == 0 || d.blocks[item.Get("id").Text()] != 0 {
			d.item(item, true, out)
		}
	}

	usage := response.Get("usage")
	if usage.Len() == 0 {
		usage = event.Get("usage") // xAI's
	}
	out.openaiUsage(usage)
	out.count(Cached, usage.Get("input_token_details").Get("cached_tokens"))
	out.count(ReasoningTokens, usage.Get("output_token_details").Get("reasoning_tokens"))

	status, details := response.Get("status"), response.Get("status_details")
	switch problem := details.Get("error"); {
	case !status.Is("failed"):
	case problem.Get("code").HasText() && !problem.Get("message").HasText():
		out.say(Failure, "the response failed with the code %s", problem.Get("code").Text())
	case problem.Exists() || is(details, jsonview.String):
		out.say(Failure, "%s", ErrorMessage(details))
	default:
		out.say(Failure, "the response's status is failed")
	}
	out.finish(Channel{}, details.Get("reason").Or(status))
	out.mark(End)
}
