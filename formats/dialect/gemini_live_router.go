package dialect

import (
	"cmp"
	"strings"
)

// A liveRouter goes by order alone, since Gemini Live's messages have no ids.
type liveRouter struct {
	*socketSplit
	// waiting have been asked for and have no output yet, oldest first.
	waiting []liveRequest
	// current has output and no turnComplete.
	current *Generation
	// closing was ended by a tool call or an interruption. A turnComplete before any more output is its own.
	closing *Generation
	// last is the latest to get a message.
	last *Generation
}

type liveRequest struct {
	*Generation
	cue liveCue
	// overtaken means that another answer began after it was sent, and so may have answered it too.
	overtaken bool
}

// A liveCue is what tells the model that it is its turn.
type liveCue uint8

const (
	textCue liveCue = iota
	toolResultCue
	clientSpeechEndCue
	serverSpeechEndCue
)

func (r *liveRouter) fromClient(m *socketMessage) {
	if model := m.root.Get("setup").Get("model").Text(); model != "" {
		r.model = model[strings.LastIndex(model, "/")+1:]
	}
	content := spelledEither(m.root, "clientContent", "client_content")
	input := spelledEither(m.root, "realtimeInput", "realtime_input")
	for _, turn := range content.Get("turns").Elements() {
		if !turn.Get("role").Is("model") {
			r.addToPrompt(turn.Get("parts"))
		}
	}
	r.prompt = input.Get("text").AppendText(r.prompt)
	switch {
	case isTrue(spelledEither(content, "turnComplete", "turn_complete")) || input.Get("text").HasText():
		r.ask(textCue, m)
	case spelledEither(input, "activityEnd", "activity_end").Exists():
		r.ask(clientSpeechEndCue, m)
	case wantsAnswer(spelledEither(m.root, "toolResponse", "tool_response")):
		r.ask(toolResultCue, m)
	}
}

// wantsAnswer reports whether a tool's response is one that the model is to react to.
func wantsAnswer(toolResponse value) bool {
	for _, response := range spelledEither(toolResponse, "functionResponses", "function_responses").Elements() {
		if !response.Get("scheduling").Or(response.Get("response").Get("scheduling")).Is("SILENT") {
			return true
		}
	}
	return false
}

func (r *liveRouter) ask(cue liveCue, m *socketMessage) {
	r.dropOvertaken()
	if n := len(r.waiting); n > 0 {
		previous := r.waiting[n-1]
		if previous.cue == clientSpeechEndCue && cue == serverSpeechEndCue {
			return // the server only confirms it
		}
		// The results of parallel calls get one answer, and so does speech with a pause in it.
		if previous.cue == cue && (cue == toolResultCue || cue == serverSpeechEndCue) {
			previous.Start = m.At.Duration
			previous.Turn.Sent = append(previous.Turn.Sent, r.sent...)
			r.sent = nil
			return
		}
	}
	g := r.begin(m.At.Duration)
	g.Turn.InConversation = true
	r.waiting = append(r.waiting, liveRequest{Generation: g, cue: cue})
}

// dropOvertaken forgets the requests that got no answer of their own, since they were answered with another.
func (r *liveRouter) dropOvertaken() {
	for r.current == nil && len(r.waiting) > 0 && r.waiting[0].overtaken {
		r.waiting[0].Turn.isMerged = true
		r.waiting = r.waiting[1:]
	}
}

func (r *liveRouter) fromServer(m *socketMessage) {
	if isEndOfSpeech(m.root) {
		r.ask(serverSpeechEndCue, m)
	}
	r.prompt = SpokenPiece(m.root).AppendText(r.prompt)
	content := m.root.Get("serverContent")
	interrupted, turnComplete := isTrue(content.Get("interrupted")), isTrue(content.Get("turnComplete"))
	generationComplete := isTrue(content.Get("generationComplete"))

	var g *Generation
	switch {
	case hasLiveOutput(m.root):
		g = r.answering(m)
	case interrupted:
		g = r.interrupted()
	case turnComplete || generationComplete:
		g = cmp.Or(r.current, r.closing)
		if g == nil {
			g = r.takeWaiting()
		}
	case m.root.Has("usageMetadata"):
		g = cmp.Or(r.current, r.last)
	}
	if g == nil {
		return
	}
	r.last = g
	m.sound = liveSound(m.root)
	g.addReply(m)

	// After generationComplete, an interruption only stops the playback.
	if interrupted && !g.Ended {
		g.Turn.Cancelled = userInterrupted
	}
	switch {
	case turnComplete:
		r.current, r.closing = nil, nil
	case interrupted || m.root.Has("toolCall"):
		r.current, r.closing = nil, g
	case !generationComplete:
		return
	}
	g.endAt(m.At)
}

func isEndOfSpeech(message value) bool {
	activity := message.Get("voiceActivity")
	return activity.Get("type").Or(activity.Get("voiceActivityType")).Is("ACTIVITY_END") ||
		message.Get("voiceActivityDetectionSignal").Get("vadSignalType").Is("VAD_SIGNAL_TYPE_EOS")
}

// answering returns the generation that a message of output is part of.
func (r *liveRouter) answering(m *socketMessage) *Generation {
	isAnotherCall := r.closing != nil && r.closing.Turn.Cancelled == "" && len(r.waiting) == 0 && m.root.Has("toolCall")
	switch {
	case r.current != nil:
		return r.current
	case isAnotherCall:
		return r.closing
	}
	r.closing = nil
	if r.takeWaiting() == nil {
		r.current = r.beginUnasked(m)
		r.current.Turn.InConversation = true
	}
	return r.current
}

// takeWaiting makes the oldest request the current one, and returns it if there is one.
func (r *liveRouter) takeWaiting() *Generation {
	if len(r.waiting) == 0 {
		return nil
	}
	request := r.waiting[0]
	r.current = request.Generation
	r.waiting = r.waiting[1:]
	for i := len(r.waiting) - 1; i >= 0 && !r.waiting[i].overtaken; i-- {
		r.waiting[i].overtaken = true
	}
	// The transcript of speech comes between its end and the answer.
	if request.cue == clientSpeechEndCue || request.cue == serverSpeechEndCue {
		request.Turn.Prompt = strings.TrimSpace(request.Turn.Prompt + string(r.prompt))
		r.prompt = nil
	}
	return r.current
}

// interrupted returns the generation that an interruption is about. The request that interrupts it still awaits its own answer.
func (r *liveRouter) interrupted() *Generation {
	awaitsToolAnswer := len(r.waiting) > 0 && r.waiting[0].cue == toolResultCue
	if r.current == nil && (r.closing == nil || awaitsToolAnswer) {
		r.takeWaiting()
	}
	if n := len(r.waiting); n > 0 {
		r.waiting[n-1].overtaken = false
	}
	return cmp.Or(r.current, r.closing)
}

func (r *liveRouter) end() {
	if r.current != nil && r.current.Ended {
		r.current = nil
	}
	r.dropOvertaken()
}
