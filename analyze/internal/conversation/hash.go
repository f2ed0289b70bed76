package conversation

import (
	"bytes"
	"hash/maphash"
	"math"
	"slices"
	"sync"
	"unique"

	"github.com/tokentape/tokentape/formats/dialect"
	"github.com/tokentape/tokentape/formats/jsonview"
)

// A hash stands for some part of a prompt or a reply. Hashes are never stored, so each process has its own seed.
type hash uint64

var seed = maphash.MakeSeed()

func hashOf[T comparable](value T) hash { return hash(maphash.Comparable(seed, value)) }

// then returns the hash of h followed by next.
func (h hash) then(next hash) hash { return hashOf([2]hash{h, next}) }

// A hasher hashes JSON, reusing its memory.
type hasher struct {
	text      []byte
	arguments jsonview.Doc
}

var freeHashers = sync.Pool{New: func() any { return new(hasher) }}

// asRead hashes a message, a tool or a system prompt so that only what the model reads counts.
// Cache marks do not count, nor the order of the API's own keys, nor whether text is a string or one block.
func (h *hasher) asRead(v jsonview.Value) (sum hash) {
	switch v.Kind() {
	case jsonview.Object:
		for _, member := range v.Members() {
			switch key := member.Key(); {
			case isUnreadMember(member):
			case isClientsOwnJSON(key, member):
				sum += hashOfBytes(key).then(h.inOrder(member))
			default:
				sum += hashOfBytes(key).then(h.asRead(member))
			}
		}
		return sum
	case jsonview.Array:
		if text := onlyText(v); text.Exists() {
			return h.scalar(text)
		}
		for _, block := range v.Elements() {
			if !isUnread(block) {
				sum = sum.then(h.asRead(block))
			}
		}
		return sum
	default:
		return h.scalar(v)
	}
}

// isUnreadMember reports a member whose presence leaves the prompt as it is. Clients add and drop these freely.
func isUnreadMember(member jsonview.Value) bool {
	switch key := member.Key(); {
	case !member.Exists() || member.Kind() == jsonview.Array && member.Len() == 0:
		return true
	case string(key) == "type":
		return member.Is("message")
	case string(key) == "status":
		return member.Is("completed")
	default:
		return isCacheMark(key)
	}
}

func isCacheMark(key []byte) bool {
	return slices.ContainsFunc(dialect.CacheMarks[:], func(mark string) bool { return string(key) == mark })
}

// isClientsOwnJSON reports a schema, or a tool's arguments or result. The model reads these as text, with their keys in order.
func isClientsOwnJSON(key []byte, v jsonview.Value) bool {
	switch string(key) {
	case "input", "args", "arguments", "response", "json", "parameters", "parametersJsonSchema", "input_schema", "schema":
		return v.Kind() == jsonview.Object
	default:
		return false
	}
}

// isUnread reports a block that is for the server and not for the model.
func isUnread(block jsonview.Value) bool {
	return block.Has("cachePoint") || dialect.IsBillingBlock(block)
}

// onlyText returns the words of a list of blocks that is just one block of text.
func onlyText(blocks jsonview.Value) (text jsonview.Value) {
	for _, block := range blocks.Elements() {
		if isUnread(block) {
			continue
		}
		if text.Exists() || block.Get("text").Kind() != jsonview.String {
			return jsonview.Value{}
		}
		text = block.Get("text")
	}
	return text
}

// inOrder hashes JSON as it would be printed: only its spacing and escapes do not count.
func (h *hasher) inOrder(v jsonview.Value) hash {
	sum := hashOf(v.Kind())
	switch v.Kind() {
	case jsonview.Object:
		for _, member := range v.Members() {
			sum = sum.then(hashOfBytes(member.Key())).then(h.inOrder(member))
		}
	case jsonview.Array:
		for _, element := range v.Elements() {
			sum = sum.then(h.inOrder(element))
		}
	default:
		return h.scalar(v)
	}
	return sum
}

// byMeaning is like inOrder, and the order of keys does not count either.
func (h *hasher) byMeaning(v jsonview.Value) (sum hash) {
	switch v.Kind() {
	case jsonview.Object:
		for _, member := range v.Members() {
			sum += hashOfBytes(member.Key()).then(h.byMeaning(member))
		}
	case jsonview.Array:
		for _, element := range v.Elements() {
			sum = sum.then(h.byMeaning(element))
		}
	default:
		return h.scalar(v)
	}
	return sum
}

func (h *hasher) scalar(v jsonview.Value) hash {
	if number, isNumber := v.Float(); isNumber {
		return hashOf(math.Float64bits(number))
	}
	if v.Kind() != jsonview.String {
		return hashOf(v.Kind())
	}
	h.text = v.AppendText(h.text[:0])
	return hashOfBytes(h.text)
}

func hashOfBytes(data []byte) hash { return hash(maphash.Bytes(seed, data)) }

// A reply is a model's answer in a form that is the same in its stream and in the history that a client sends back.
type reply struct {
	// words is the text without spaces, which clients trim and join in their own ways.
	words []byte
	calls hash
	// identifiedCalls has a hash of each call whose id is long enough to be unique.
	identifiedCalls []hash
	// size is how many bytes of words and arguments there are to tell it from other replies.
	size int
}

func (r *reply) addText(text []byte) {
	if _, answer, hasThoughts := bytes.Cut(text, []byte("</think>")); hasThoughts {
		text = answer
	}
	before := len(r.words)
	r.words = appendWords(r.words, text)
	r.size += len(r.words) - before
}

// addCall takes arguments as text. Clients parse them and print them again.
func (r *reply) addCall(h *hasher, id, name string, arguments []byte) {
	arguments = bytes.TrimSpace(arguments)
	var sum hash // that of no arguments, and of {}
	if h.arguments.Parse(arguments) == nil {
		sum = h.byMeaning(h.arguments.Root())
	} else if len(arguments) > 0 {
		sum = hashOfBytes(arguments)
	}
	call := hashOf(name).then(sum)
	r.calls += call
	r.size += len(arguments)
	if len(id) >= minCallIDLength && len(r.identifiedCalls) < maxCalls {
		r.identifiedCalls = append(r.identifiedCalls, call.then(hashOf(id)))
	}
}

func (r *reply) hash() hash { return hashOfBytes(r.words).then(r.calls) }

// A hashList has a short hash for each message or tool. Every turn repeats those of the
// turn before, so they are kept in blocks that equal lists share.
type hashList struct {
	blocks []unique.Handle[hashBlock]
	length int
}

type hashBlock [blockLength]uint32

const blockLength = 16

func newHashList(hashes []hash) hashList {
	list := hashList{length: len(hashes)}
	for part := range slices.Chunk(hashes, blockLength) {
		var block hashBlock
		for i, h := range part {
			block[i] = uint32(h)
		}
		list.blocks = append(list.blocks, unique.Make(block))
	}
	return list
}

func (l hashList) at(i int) uint32 { return l.blocks[i/blockLength].Value()[i%blockLength] }

// sharedPrefix returns how many entries the lists have in common at their start.
func (l hashList) sharedPrefix(other hashList) int {
	shared := 0
	for shared < min(l.length, other.length) && l.at(shared) == other.at(shared) {
		shared++
	}
	return shared
}
