package compare

import (
	"unique"

	"github.com/tokentape/tokentape/analyze/internal/conversation"
	"github.com/tokentape/tokentape/analyze/stream"
)

// An Ask is what a request asked for, in terms that no dialect changes. It holds no words of the prompt.
type Ask struct {
	// isKnown is false if the body was not recorded, or its words were replaced.
	isKnown bool
	model   unique.Handle[string]
	// These are hashes.
	messages, system, tools uint64
	// hasCacheMarks and needsCacheMarks are about the client and the API.
	hasCacheMarks, needsCacheMarks bool
}

// The parts of a request, by their names in JSON.
const (
	Model        = "model"
	SystemPrompt = "system_prompt"
	Tools        = "tools"
	Messages     = "messages"
	CacheMarks   = "cache_marks"
)

// RequestParts lists them in the order in which to tell of them.
var RequestParts = []string{Model, SystemPrompt, Tools, Messages, CacheMarks}

// AskOf describes a generation's request.
func AskOf(s *stream.Stream) Ask { return askOf(s, conversation.GistOf(s)) }

func askOf(s *stream.Stream, gist conversation.Gist) Ask {
	chat, _ := s.Request.Chat(s.Dialect)
	cache := chat.CacheRequest(s.Dialect)
	return Ask{
		isKnown:         s.Request.Body.Exists() && !s.Exchange.Request.IsScrubbed(),
		model:           unique.Make(s.Request.Model()),
		messages:        gist.Prompt,
		system:          gist.System,
		tools:           gist.Tools,
		hasCacheMarks:   cache.HasMarks,
		needsCacheMarks: cache.NeedsMarks,
	}
}

// PartsChangedIn names the parts that differ in the request as it was passed on.
func (a Ask) PartsChangedIn(passedOn Ask) (parts []string) {
	if !a.isKnown || !passedOn.isKnown {
		return nil
	}
	namesModels := a.model.Value() != "" && passedOn.model.Value() != ""
	differs := map[string]bool{
		Model:        namesModels && a.model != passedOn.model,
		SystemPrompt: a.system != passedOn.system,
		Tools:        a.tools != passedOn.tools,
		Messages:     a.messages != passedOn.messages,
		// An API that caches by itself has no place for marks, so leaving them out there is faithful.
		CacheMarks: a.hasCacheMarks != passedOn.hasCacheMarks && passedOn.needsCacheMarks,
	}
	for _, part := range RequestParts {
		if differs[part] {
			parts = append(parts, part)
		}
	}
	return parts
}
