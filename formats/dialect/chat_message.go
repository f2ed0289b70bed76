package dialect

import (
	"bytes"
	"iter"

	"github.com/tokentape/tokentape/formats/jsonview"
)

// A ChatMessage is one entry of a [Chat]'s list. In the Responses API one reply may be several.
type ChatMessage struct {
	Role  Role
	Value jsonview.Value
}

// A Role is who speaks.
type Role uint8

// The roles.
const (
	User Role = iota
	System
	Assistant
	Tool
)

func (r Role) String() string { return [...]string{"user", "system", "assistant", "tool"}[r] }

func roleOf(message value) Role {
	switch string(bytes.ToLower(message.Get("role").Bytes())) {
	case "system", "developer":
		return System
	case "assistant", "model", "chatbot":
		return Assistant
	case "tool", "function":
		return Tool
	case "":
		return roleOfItem(message.Get("type").Bytes())
	default:
		return User
	}
}

// roleOfItem is for the items of the Responses and Interactions APIs, which have a type and no role.
func roleOfItem(itemType []byte) Role {
	switch {
	case isResultType(itemType):
		return Tool
	case isCallType(itemType), isReasoningType(itemType), string(itemType) == "model_output":
		return Assistant
	default:
		return User
	}
}

func isResultType(t []byte) bool {
	return bytes.HasSuffix(t, []byte("_call_output")) || bytes.HasSuffix(t, []byte("_result"))
}

func isCallType(t []byte) bool {
	return bytes.HasSuffix(t, []byte("_call")) || bytes.HasSuffix(t, []byte("tool_use"))
}

func isReasoningType(t []byte) bool {
	return string(t) == "reasoning" || string(t) == "thought" || bytes.HasSuffix(t, []byte("thinking"))
}

// A Block is one part of a message.
type Block struct {
	Type BlockType
	// Value is the words of text and of reasoning, the arguments of a call and the
	// content of a result. The last two may be any JSON.
	Value jsonview.Value
	// Name is the tool's or, for an [OtherBlock], the block's own type. ID is the call's.
	Name, ID string
}

// A BlockType is a sort of block.
type BlockType uint8

// The sorts of block.
const (
	TextBlock BlockType = iota
	ReasoningBlock
	CallBlock   // the model calls one of the client's tools
	ResultBlock // the client answers such a call
	OtherBlock  // an image, a file, or the work of a server's own tool
)

// Blocks yields the parts of a message in order. It also reads a [Chat]'s System.
func (m ChatMessage) Blocks() iter.Seq[Block] {
	return func(yield func(Block) bool) {
		for _, block := range m.blocks() {
			if !yield(block) {
				return
			}
		}
	}
}

func (m ChatMessage) blocks() (blocks []Block) {
	v := m.Value
	if !is(v, jsonview.Object) {
		return appendContent(nil, v)
	}
	if m.Role == Tool && v.Has("role") && !v.Has("parts") {
		return []Block{{Type: ResultBlock, Value: v.Get("content"), Name: v.Get("name").Or(v.Get("tool_name")).Text(), ID: v.Get("tool_call_id").Text()}}
	}
	content := v.Get("content").Or(v.Get("parts")).Or(v.Get("message"))
	isItem := !v.Has("role") && v.Has("type")
	if isItem && (!content.Exists() || isReasoningType(v.Get("type").Bytes())) {
		return appendBlock(nil, v)
	}
	if reasoning := v.Get("reasoning_content").Or(v.Get("reasoning")).Or(v.Get("thinking")); reasoning.HasText() {
		blocks = append(blocks, Block{Type: ReasoningBlock, Value: reasoning})
	}
	blocks = appendContent(blocks, content)
	for _, call := range v.Get("tool_calls").Elements() {
		blocks = append(blocks, callBlock(call.Get("function").Or(call.Get("custom")).Or(call), call.Get("id")))
	}
	if call := v.Get("function_call"); call.Exists() {
		blocks = append(blocks, callBlock(call, value{}))
	}
	return blocks
}

// appendContent reads a string, or a list of blocks.
func appendContent(blocks []Block, content value) []Block {
	if content.HasText() {
		return append(blocks, Block{Type: TextBlock, Value: content})
	}
	for _, block := range content.Elements() {
		blocks = appendBlock(blocks, block)
	}
	return blocks
}

func appendBlock(blocks []Block, block value) []Block {
	blockType := block.Get("type").Bytes()
	call := block.Get("functionCall").Or(block.Get("function_call")).Or(block.Get("toolUse"))
	result := block.Get("functionResponse").Or(block.Get("function_response")).Or(block.Get("toolResult"))
	switch string(blockType) {
	case "tool_use", "function_call", "custom_tool_call":
		call = block
	case "tool_result", "function_call_output", "custom_tool_call_output", "function_result":
		result = block
	}
	switch {
	case is(block, jsonview.String):
		return append(blocks, Block{Type: TextBlock, Value: block})
	case call.Exists():
		return append(blocks, callBlock(call, callID(call)))
	case result.Exists():
		content := result.Get("content").Or(result.Get("output")).Or(result.Get("response")).Or(result.Get("result"))
		return append(blocks, Block{Type: ResultBlock, Value: content, Name: result.Get("name").Text(), ID: callID(result).Text()})
	case isReasoningType(blockType) || block.Has("reasoningContent") || is(block.Get("thought"), jsonview.True):
		return append(blocks, Block{Type: ReasoningBlock, Value: reasoningWords(block)})
	case is(block.Get("text"), jsonview.String):
		return append(blocks, Block{Type: TextBlock, Value: block.Get("text")})
	case block.Has("cachePoint"):
		return blocks
	default:
		return append(blocks, Block{Type: OtherBlock, Value: block, Name: nameOfOther(block)})
	}
}

func callBlock(call, id value) Block {
	arguments := call.Get("arguments").Or(call.Get("input")).Or(call.Get("args")).Or(call.Get("parameters"))
	return Block{Type: CallBlock, Value: arguments, Name: call.Get("name").Text(), ID: id.Text()}
}

func callID(holder value) value {
	return holder.Get("call_id").Or(holder.Get("tool_use_id")).Or(holder.Get("toolUseId")).Or(holder.Get("id"))
}

func reasoningWords(block value) value {
	return block.Get("thinking").Or(block.Get("text")).
		Or(block.Get("reasoningContent").Get("reasoningText").Get("text")).
		Or(block.Get("summary").First().Get("text")).
		Or(block.Get("content").First().Get("text"))
}

// nameOfOther returns a block's type. Gemini and Bedrock give it as the block's one key.
func nameOfOther(block value) string {
	if name := block.Get("type"); name.HasText() {
		return name.Text()
	}
	for _, member := range block.Members() {
		return string(member.Key())
	}
	return "empty block"
}
