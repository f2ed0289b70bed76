package scrub

import (
	"regexp"
	"slices"
	"strings"
)

const maxOfferedTools = 1024

// toolName replaces a tool's name. In a reply it may be a fragment, which
// continues the name before it if together they begin a tool that was offered.
func (s *session) toolName(name spelling, isRequest bool) {
	if s.options.KeepToolNames {
		return
	}
	text := ""
	if len(name.bytes) <= maxCachedName {
		text = string(name.bytes)
	}
	if isRequest {
		if len(s.offeredTools) < maxOfferedTools {
			s.offeredTools[text] = true
		}
		s.names.renameTool(chain{}, name)
		return
	}
	if s.offeredTools[s.lastTool.name] || !s.beginsOfferedTool(s.lastTool.name+text) {
		s.lastTool = toolSoFar{}
	}
	s.lastTool.name += text
	s.lastTool.chain = s.names.renameTool(s.lastTool.chain, name)
}

// toolSoFar is the latest tool name in a reply, which may be incomplete.
type toolSoFar struct {
	name  string
	chain chain
}

func (s *session) beginsOfferedTool(beginning string) bool {
	for name := range s.offeredTools {
		if strings.HasPrefix(name, beginning) {
			return true
		}
	}
	return false
}

// replaceStopString uses a vowel and a zero, which no other stand-in has. So
// the text cannot come to hold the stop string by chance.
func replaceStopString(stop spelling) {
	// The text keeps special tokens, so the stop string must.
	if slices.Contains(markers, string(stop.appendHead(nil, maxMarker))) {
		return
	}
	stop.replace(stopStandIn)
}

func stopStandIn(r rune) rune {
	switch {
	case 'a' <= r && r <= 'z':
		return 'o'
	case 'A' <= r && r <= 'Z':
		return 'O'
	case '0' <= r && r <= '9':
		return '0'
	default:
		return standIn(r, 0)
	}
}

var modelNamePattern = regexp.MustCompile(`^[\w./:@+-]+$`)

func looksLikeModel(name []byte) bool {
	const longest = 200
	return len(name) <= longest && modelNamePattern.Match(name)
}

// ownersParts find, in their first group, the parts of a model's name that tell whose it is.
var ownersParts = []*regexp.Regexp{
	regexp.MustCompile(`\bft:[^:]+:(.+)`),                   // OpenAI's and Mistral's fine-tunes: ft:gpt-4o:acme:x
	regexp.MustCompile(`[:.]ft-(.+)`),                       // OpenAI's older ones, and Azure's
	regexp.MustCompile(`\barn:[\w-]+:[\w-]+:[\w-]*:(\d+):`), // an AWS account
	regexp.MustCompile(`\b(?:accounts|projects)/([^/]+)/`),  // on Fireworks and Vertex AI
	regexp.MustCompile(`\baccounts/[^/]+/(?:deployedM|m)odels/(.+)`),
	regexp.MustCompile(`\b(?:tunedModels|endpoints?|deployments|custom-model[\w-]*|(?:imported|provisioned)-model|application-inference-profile)/(.+)`),
	regexp.MustCompile(`^/(?:home|Users)/([^/]+)/`), // a file on someone's machine
}

// publicModels is where Fireworks has the models that are everyone's.
const publicModels = "accounts/fireworks/"

// modelName keeps a model's name but for its owner, and replaces what does not look like one.
func (s *session) modelName(name spelling) {
	if string(name.bytes) == s.lastModel.name {
		copy(name.bytes, s.lastModel.scrubbed)
		return
	}
	if !looksLikeModel(name.bytes) {
		s.rename(name)
		return
	}
	original := string(name.bytes)
	for _, pattern := range ownersParts {
		if match := pattern.FindStringSubmatchIndex(original); match != nil && !strings.Contains(original, publicModels) {
			s.rename(spelling{bytes: name.bytes[match[2]:match[3]]})
		}
	}
	s.lastModel = scrubbedName{original, string(name.bytes)}
}

type scrubbedName struct{ name, scrubbed string }

// model is modelName for a string.
func (s *session) model(name string) string {
	spelled := []byte(name)
	s.modelName(spelling{bytes: spelled})
	return string(spelled)
}
