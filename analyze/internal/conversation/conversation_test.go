package conversation

import (
	"fmt"
	"math/rand/v2"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/tokentape/tokentape/analyze/internal/streamtest"
	"github.com/tokentape/tokentape/analyze/stream"
	"github.com/tokentape/tokentape/formats/jsonview"
)

// A chatTurn is a request whose messages alternate between the user and the model, and its reply.
type chatTurn struct {
	name     string
	minute   int
	settings string
	system   string
	messages []string
	reply    string
	// input and cached are token counts. Without input there is no usage, and with cached below 0 no count of it.
	input, cached int
}

func (c chatTurn) request() Request {
	messages := []string{`{"role":"system","content":` + streamtest.Quoted("Be brief. "+c.system) + `}`}
	for i, text := range c.messages {
		messages = append(messages, fmt.Sprintf(`{"role":%q,"content":%q}`, [...]string{"user", "assistant"}[i%2], text))
	}
	events := streamtest.ChatPieces(c.reply)
	if c.input > 0 {
		details := fmt.Sprintf(`,"prompt_tokens_details":{"cached_tokens":%d}`, c.cached)
		if c.cached < 0 {
			details = ""
		}
		events = append(events, fmt.Sprintf(`{"choices":[],"usage":{"prompt_tokens":%d,"completion_tokens":1%s}}`, c.input, details))
	}
	x := streamtest.ChatStream(`{`+c.settings+`"stream":true,"messages":[`+strings.Join(messages, ",")+`]}`, events...)
	x.Start = x.Start.Add(time.Duration(c.minute) * time.Minute)
	return Request{Stream: new(stream.Reader).Read(x)[0], Name: c.name}
}

func linksOf(turns ...chatTurn) map[string]*Link {
	var index Index
	for _, c := range turns {
		index.Add(c.request())
	}
	links := map[string]*Link{}
	for _, c := range turns {
		links[c.name] = index.Link(c.request())
	}
	return links
}

func TestTurnsAreLinkedInAnyOrder(t *testing.T) {
	const tide, moon, later = "High water is at a quarter past nine.", "The moon is three days old tonight.", "Low water follows at half past three."
	turns := []chatTurn{
		{name: "a1", messages: []string{"Tide?"}, reply: tide},
		{name: "b1", messages: []string{"Tide?"}, reply: moon},
		{name: "a2", minute: 1, messages: []string{"Tide?", tide, "And then?"}, reply: later},
		{name: "b2", minute: 1, messages: []string{"Tide?", " " + moon + "\n", "And then?"}, reply: "It grows."},
		{name: "branch", minute: 2, messages: []string{"Tide?", tide, "Are you sure?"}, reply: "Yes."},
		{name: "edited", minute: 3, system: "It is noon.", messages: []string{"When is the tide?", tide, "And then?", later, "Thanks."}},
		{name: "after a gap", minute: 4, messages: []string{"Tide?", moon, "Oh?", "A turn that the tape lacks.", "Go on."}},
		{name: "stranger", minute: 5, messages: []string{"Hello?", "Something that nobody here said.", "Go on."}},
	}
	want := map[string]string{
		"a2": "a1 2 a1", "b2": "b1 2 b1", "branch": "a1 2 a1", "edited": "a1 3 a2", "after a gap": "b1 3 ", "stranger": "stranger 1 ",
	}
	random := rand.New(rand.NewPCG(1, 2))
	for range 20 {
		random.Shuffle(len(turns), func(i, j int) { turns[i], turns[j] = turns[j], turns[i] })
		links := linksOf(turns...)
		for name, place := range want {
			if l := links[name]; fmt.Sprintf("%s %d %s", l.Conversation, l.Turn, l.Continues) != place {
				t.Fatalf("%s: got %+v, want %s", name, l, place)
			}
		}
	}
}

func TestCacheBreaksNameTheFirstThingThatChanged(t *testing.T) {
	const reply = "High water is at a quarter past nine."
	tools := func(names ...string) string {
		list := slices.Clone(names)
		for i, name := range list {
			list[i] = `{"type":"function","function":{"name":"` + name + `"}}`
		}
		return `"tools":[` + strings.Join(list, ",") + `],`
	}
	usual := `"model":"m",` + tools("tide", "moon")
	first := chatTurn{name: "first", settings: usual, messages: []string{"Tide?"}, reply: reply, input: 3000}
	for want, change := range map[string]func(*chatTurn){
		"model-changed model 3000":              func(c *chatTurn) { c.settings = `"model":"other",` + tools("moon") },
		"tools-reordered tools[0] 3000":         func(c *chatTurn) { c.settings = `"model":"m",` + tools("moon", "tide") },
		"tools-changed tools[2] 3000":           func(c *chatTurn) { c.settings = `"model":"m",` + tools("tide", "moon", "sun") },
		"system-changed messages[0] 3000":       func(c *chatTurn) { c.system = "It is noon." },
		"history-changed messages[1] 1000":      func(c *chatTurn) { c.messages[0], c.cached = "When is the tide?", 2000 },
		"settings-changed tool_choice 3000":     func(c *chatTurn) { c.settings += `"tool_choice":"none",` },
		"settings-changed options.num_ctx 3000": func(c *chatTurn) { c.settings += `"options":{"num_ctx":8192},` },
		"expired  3000":                         func(c *chatTurn) { c.minute = 6 },
		"unexplained  3000":                     func(*chatTurn) {},
		"none, within a block":                  func(c *chatTurn) { c.cached = 3000 - 128 },
		"none, with no count":                   func(c *chatTurn) { c.system, c.cached = "It is noon.", -1 },
	} {
		second := chatTurn{name: "second", minute: 1, settings: usual, messages: []string{"Tide?", reply, "And then?"}, input: 3100}
		change(&second)
		got := "none"
		if b := linksOf(first, second)["second"].Break; b != nil {
			got = fmt.Sprintf("%s %s %d", b.Cause, b.At, b.Tokens)
		}
		want, _, _ = strings.Cut(want, ",")
		if got != want {
			t.Errorf("got %q, want %q", got, want)
		}
	}
}

func TestAGistSurvivesTranslation(t *testing.T) {
	chat := streamtest.ChatStream(`{"messages":[{"role":"system","content":"Be brief."},{"role":"user","content":"Tide?"},
		{"role":"assistant","tool_calls":[{"id":"c","function":{"name":"tide","arguments":"{}"}}]},{"role":"tool","tool_call_id":"c","content":"09:15"}]}`,
		streamtest.ChatPieces("At ", "nine.")...)
	messages := streamtest.Recorded("/v1/messages", `{"system":"Other rules.","messages":[{"role":"user","content":[{"type":"text","text":"Tide?"}]},
		{"role":"assistant","content":[{"type":"tool_use","id":"t","name":"tide","input":{}}]},
		{"role":"user","content":[{"type":"tool_result","tool_use_id":"t","content":[{"type":"text","text":"09:15"}]}]}]}`,
		`{"type":"message","role":"assistant","content":[{"type":"text","text":"At nine."}],"stop_reason":"end_turn"}`)
	a := GistOf(new(stream.Reader).Read(chat)[0])
	b := GistOf(new(stream.Reader).Read(messages)[0])
	if a.System == b.System {
		t.Error("the system prompts differ, and their hashes do not")
	}
	b.System = a.System
	if a != b || a.Prompt == 0 || a.Prompt == a.LastMessage || a.Text == 0 {
		t.Errorf("%+v and %+v", a, b)
	}
}

func TestAToolsResultHasOneGistInGeminisObjectToo(t *testing.T) {
	promptOf := func(path, body string) uint64 {
		return GistOf(new(stream.Reader).Read(streamtest.Recorded(path, body))[0]).Prompt
	}
	chat := promptOf("/v1/chat/completions", `{"messages":[{"role":"user","content":"Tide?"},{"role":"tool","content":"{\"at\": 915}"}]}`)
	for response, wantSame := range map[string]bool{`{"at":915}`: true, `{"result":"{\"at\": 915}"}`: true, `{"at":916}`: false} {
		gemini := promptOf("/v1beta/models/m:generateContent",
			`{"contents":[{"role":"user","parts":[{"text":"Tide?"}]},{"role":"user","parts":[{"functionResponse":{"name":"tide","response":`+response+`}}]}]}`)
		if (gemini == chat) != wantSame {
			t.Errorf("%s: the same = %v", response, !wantSame)
		}
	}
}

func TestChatsThatOpenAlikeGoByTheirInstructions(t *testing.T) {
	const hello = "Hello! How can I help you today?"
	links := linksOf(
		chatTurn{name: "a1", system: "Sell boats.", messages: []string{"hi"}, reply: hello},
		chatTurn{name: "b1", minute: 1, system: "Sell nets.", messages: []string{"hi"}, reply: hello},
		chatTurn{name: "a2", minute: 2, system: "Sell boats.", messages: []string{"hi", hello, "A dinghy."}},
		chatTurn{name: "b2", minute: 3, system: "Sell nets.", messages: []string{"hi", hello, "A seine."}},
	)
	if links["a2"].Continues != "a1" || links["b2"].Continues != "b1" {
		t.Errorf("a2 continues %s, and b2 %s", links["a2"].Continues, links["b2"].Continues)
	}
}

func TestKeysThatTheModelNeverReadsAreNoChange(t *testing.T) {
	read := func(message string) hash {
		var doc jsonview.Doc
		if err := doc.Parse([]byte(message)); err != nil {
			t.Fatal(err)
		}
		return new(hasher).asRead(doc.Root())
	}
	plain := read(`{"role":"assistant","content":"At nine."}`)
	if read(`{"type":"message","status":"completed","role":"assistant","content":"At nine.","annotations":[],"refusal":null}`) != plain {
		t.Error("optional keys change the hash")
	}
	if read(`{"role":"assistant","content":"At nine.","name":"pilot"}`) == plain {
		t.Error("a name does not change the hash")
	}
}
