package dialect

import (
	"cmp"
	"strings"

	"github.com/tokentape/tokentape/formats/tape"
)

// A realtimeRouter pairs each response with what asked for it, and then goes by the response's id.
type realtimeRouter struct {
	*socketSplit
	// plain and tagged are the requests that await their response.created, oldest first. Tagged
	// ones have metadata, which their responses repeat.
	plain, tagged []*realtimeRequest
	byEventID     map[string]*realtimeRequest
	// speechEnd is when the user last stopped speaking, if no response has followed.
	speechEnd *tape.Offset

	responses map[string]*realtimeResponse
	latest    *realtimeResponse
	// format is the session's for audio, in bytes per second.
	format int

	// spokenItem is the id of the user's speech that the next response answers. Its transcript may come mid-answer.
	spokenItem string
	answers    map[string]*Generation
}

type realtimeResponse struct {
	*Generation
	format int
}

func newRealtimeRouter(split *socketSplit) socketRouter {
	return &realtimeRouter{
		socketSplit: split,
		byEventID:   map[string]*realtimeRequest{},
		responses:   map[string]*realtimeResponse{},
		answers:     map[string]*Generation{},
		format:      defaultSampleRate * pcmSampleSize,
	}
}

func (r *realtimeRouter) fromClient(m *socketMessage) {
	switch m.root.Get("type").Text() {
	case "conversation.item.create":
		if item := m.root.Get("item"); item.Get("role").Is("user") {
			r.addToPrompt(item.Get("content"))
		}
	case "response.create":
		r.failSuspects(m.At)
		r.addRequest(m)
	}
}

func (r *realtimeRouter) fromServer(m *socketMessage) {
	switch kind := m.root.Get("type").Text(); kind {
	case "session.created", "session.updated":
		session := m.root.Get("session")
		r.model = cmp.Or(session.Get("model").Text(), r.model)
		r.format = outputFormat(session, r.format)
	case "input_audio_buffer.speech_stopped", "input_audio_buffer.timeout_triggered":
		r.speechEnd = new(m.At)
	case "input_audio_buffer.committed":
		r.spokenItem = m.root.Get("item_id").Text()
	case "conversation.item.input_audio_transcription.completed":
		r.addTranscript(m.root.Get("item_id").Text(), m.root.Get("transcript").Text())
	case "error":
		r.addError(m)
	default:
		if strings.HasPrefix(kind, "response.") {
			r.addToResponse(kind, m)
		}
	}
}

// outputFormat returns the bytes per second of the audio that a session or a response names, or else fallback.
func outputFormat(holder value, fallback int) int {
	format := holder.Get("audio").Get("output").Get("format").Or(holder.Get("output_audio_format"))
	if !format.Exists() {
		return fallback
	}
	return bytesPerSecond(format.Get("type").Or(format).Text(), format.Get("rate").IntOr(defaultSampleRate))
}

func (r *realtimeRouter) addTranscript(itemID, transcript string) {
	if g := r.answers[itemID]; g != nil {
		g.Turn.Prompt = strings.TrimSpace(g.Turn.Prompt + "\n" + transcript)
		delete(r.answers, itemID)
	} else {
		r.prompt = append(r.prompt, transcript+"\n"...)
	}
}

func (r *realtimeRouter) addToResponse(kind string, m *socketMessage) {
	body := m.root.Get("response")
	id := m.root.Get("response_id").Or(body.Get("id")).Text()
	response := r.responses[id]
	if id == "" && kind != "response.created" {
		response = r.latest
	}
	if response == nil || kind == "response.created" && response.Ended {
		response = &realtimeResponse{r.askerOf(m), outputFormat(body, r.format)}
		response.ID = id
		response.Model = cmp.Or(response.Model, r.model)
		r.responses[id] = response
		r.latest = response
	}
	if strings.HasSuffix(kind, "audio.delta") {
		m.sound = Sound{decodedSize(m.root.Get("delta")), response.format}
	}
	response.addReply(m)
	if kind != "response.done" {
		return
	}
	response.endAt(m.At)
	if body.Get("status").Is("cancelled") {
		response.Turn.Cancelled = "the response was cancelled"
		if body.Get("status_details").Get("reason").Is("turn_detected") {
			response.Turn.Cancelled = userInterrupted
		}
	}
}

const userInterrupted = "the user interrupted the answer"

// askerOf returns the generation for the first event of a response.
func (r *realtimeRouter) askerOf(m *socketMessage) *Generation {
	if r.speechEnd != nil {
		r.failSuspects(*r.speechEnd)
	}
	likely, other := &r.plain, &r.tagged
	if m.root.Get("response").Get("metadata").Len() > 0 {
		likely, other = other, likely
	}
	g := takeRequest(likely)
	if g == nil && r.speechEnd == nil {
		g = takeRequest(other)
	}
	switch {
	case g != nil:
	case r.speechEnd != nil:
		g = r.begin(r.speechEnd.Duration)
		g.Turn.InConversation = true
	default:
		g = r.beginUnasked(m)
		g.Turn.InConversation = true
	}
	if g.Turn.InConversation && (r.speechEnd == nil || g.Start >= r.speechEnd.Duration) {
		r.speechEnd = nil
		r.answers[r.spokenItem] = g
		r.spokenItem = ""
	}
	return g
}
