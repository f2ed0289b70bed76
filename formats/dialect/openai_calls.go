package dialect

import (
	"bytes"
	"math"
	"strings"

	"github.com/tokentape/tokentape/formats/printable"
)

// chatCalls works out which call each tool_calls fragment belongs to.
type chatCalls struct {
	count  int32
	latest map[callSlot]*chatCall
	// byPosition means that a call's place in its list stands in for a missing index.
	byPosition bool
}

type callSlot struct {
	choice int32
	index  int
}

// noIndex is the slot of fragments that have none.
const noIndex = math.MinInt

type chatCall struct {
	Call
	channel      Channel
	hasArguments bool
}

func (calls *chatCalls) begin(slot callSlot) *chatCall {
	if calls.latest == nil {
		calls.latest = map[callSlot]*chatCall{}
	}
	call := &chatCall{channel: Channel{Type: Arguments, Choice: slot.choice, Block: calls.count}}
	calls.count++
	calls.latest[slot] = call
	return call
}

func (calls *chatCalls) add(c Channel, position int, fragment value, whole bool, out *facts) {
	function := fragment.Get("function")
	arguments := function.Get("arguments")
	custom := fragment.Get("custom")
	if custom.Exists() {
		function = custom
		arguments = custom.Get("input")
	}
	head := Call{ID: fragment.Get("id").Text(), Name: function.Get("name").Text(), FreeText: custom.Exists()}
	if head.ID == "" && head.Name == "" && !arguments.HasText() && arguments.Len() == 0 && !head.FreeText {
		return // a placeholder
	}
	if !calls.byPosition {
		head.NeedsID = true
		position = noIndex
	}
	slot := callSlot{c.Choice, fragment.Get("index").IntOr(position)}

	call := calls.latest[slot]
	newID := call != nil && head.ID != "" && call.ID != "" && head.ID != call.ID
	switch {
	case call == nil || whole:
		call = calls.begin(slot)
	case slot.index == noIndex && (newID || call.isFollowedBy(head, arguments)):
		call = calls.begin(slot)
	case slot.index == noIndex:
		out.say(BadCallIndex, "call %q comes in several fragments that have no index", call.Name)
	case newID:
		out.say(BadCallIndex, "index %d has the id %q, and then %q", slot.index, call.ID, head.ID)
		if head.Name != "" {
			call = calls.begin(slot)
		}
	case call.hasArguments && call.Name != "" && head.Name != "" && head.Name != call.Name:
		out.say(BadCallIndex, "index %d is a call of %q, and then of %q", slot.index, call.Name, head.Name)
		call = calls.begin(slot)
	}
	call.extend(head, arguments, out)
}

// addLegacy reads function_call, of which a choice has only one.
func (calls *chatCalls) addLegacy(c Channel, function value, out *facts) {
	slot := callSlot{c.Choice, noIndex}
	call := calls.latest[slot]
	if call == nil {
		call = calls.begin(slot)
	}
	call.extend(Call{Name: function.Get("name").Text()}, function.Get("arguments"), out)
}

// isFollowedBy tells a second whole call from a fragment, where there is neither index nor id.
func (call *chatCall) isFollowedBy(head Call, arguments value) bool {
	if head.ID != "" || head.Name == "" {
		return false
	}
	return head.Name != call.Name || call.hasArguments && bytes.HasPrefix(arguments.Bytes(), []byte("{"))
}

// extend never lets a later fragment's empty name or id erase the first.
func (call *chatCall) extend(head Call, arguments value, out *facts) {
	before := *call
	if call.ID == "" {
		call.ID = head.ID
	}
	call.addName(head.Name, out)
	call.NeedsID = call.NeedsID || head.NeedsID
	call.FreeText = call.FreeText || head.FreeText
	if call.Call != before.Call {
		out.add(Fact{Kind: ToolCall, Channel: call.channel, Call: new(call.Call)})
	}
	call.hasArguments = call.hasArguments || arguments.HasText() || arguments.Len() > 0
	// A call's first fragment always changes it, unless it is altogether empty.
	out.steady = out.steady && *call == before && call.hasArguments
	out.arguments(call.channel, arguments)
}

// maxToolName is far longer than any API allows. Pieces past it are dropped, since each one copies the name.
const maxToolName = 1024

// addName joins the pieces of a name, but keeps only once what a fragment restates.
func (call *chatCall) addName(piece string, out *facts) {
	switch {
	case piece == "":
	case call.Name == "":
		call.Name = piece
	case strings.HasPrefix(piece, call.Name):
		out.say(RepeatedName, "a later fragment of the call has the name %q again", printable.Head(call.Name, 100))
		call.Name = piece
	case len(call.Name) < maxToolName:
		call.Name += piece
		call.NameInPieces = true
	}
}
