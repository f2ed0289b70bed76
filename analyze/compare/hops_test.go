package compare

import (
	"fmt"
	"math/rand/v2"
	"testing"
	"time"

	"github.com/tokentape/tokentape/analyze"
	"github.com/tokentape/tokentape/analyze/internal/conversation"
)

// A madeUpGateway has the two sides of some traffic, and which inner requests each outer one really made.
type madeUpGateway struct {
	outer, inner []*hop
	attempts     map[*hop][]*hop
}

type gatewayHabits struct {
	// prompts and replies are how many different ones there are, or 0 if all differ.
	prompts, replies int
	rewritesPrompts  bool
	passesIDs        bool
	// clockStep is added to the inner clock halfway.
	clockStep time.Duration
}

func makeUpGateway(seed uint64, habits gatewayHabits) *madeUpGateway {
	random := rand.New(rand.NewPCG(seed, 0))
	between := func(low, high float64) time.Duration { return time.Duration((low + (high-low)*random.Float64()) * 1e6) }
	oneOf := func(kinds, n int) uint64 {
		if kinds == 0 {
			return uint64(n + 1)
		}
		return uint64(random.IntN(kinds) + 1)
	}
	const requests = 300
	g := &madeUpGateway{attempts: map[*hop][]*hop{}}
	skew := between(-20_000, 20_000)
	now := time.Hour
	for n := range requests {
		now += between(20, 400)
		if n == requests/2 {
			skew += habits.clockStep
		}
		prompt := oneOf(habits.prompts, n)
		o := &hop{Place: Place{Exchange: fmt.Sprint("o", n)}, chosen: true, timed: true, result: analyze.OK, start: now}
		o.gist = conversation.Gist{Prompt: prompt, LastMessage: prompt, Text: oneOf(habits.replies, n)}
		if habits.passesIDs {
			o.ids = []uint64{uint64(n + 1), 1 << 40} // the second is that of the whole session
		}
		g.outer = append(g.outer, o)
		at := now + between(2, 5)
		attempt := func(result analyze.Result, length time.Duration) {
			i := &hop{chosen: true, timed: true, result: result, start: at + skew, end: at + skew + length, gist: o.gist, ids: o.ids}
			if result != analyze.OK {
				i.gist.Text = 0
			}
			if habits.rewritesPrompts {
				i.gist.Prompt += 1000
			}
			g.inner = append(g.inner, i)
			g.attempts[o] = append(g.attempts[o], i)
			at += length
		}
		switch chance := random.Float64(); {
		case chance < 0.05: // the gateway refuses it
			o.result = analyze.Failed
			o.gist.Text = 0
		case chance < 0.15:
			attempt(analyze.Failed, between(10, 40))
			at += between(200, 500)
			attempt(analyze.OK, between(500, 3000))
		case chance < 0.18:
			attempt(analyze.Failed, between(10, 40))
			at += between(200, 500)
			attempt(analyze.Failed, between(10, 40))
			o.result = analyze.Failed
			o.gist.Text = 0
		default:
			attempt(analyze.OK, between(500, 3000))
		}
		o.end = at + between(1, 3)
	}
	return g
}

func TestPairingFindsWhatEachRequestReallyMade(t *testing.T) {
	for name, c := range map[string]struct {
		habits gatewayHabits
		// mostWrong is of 300. Requests that look alike and come at nearly the same moment cannot be told apart.
		mostWrong int
	}{
		"different prompts":         {gatewayHabits{}, 0},
		"a clock that is set":       {gatewayHabits{clockStep: time.Minute}, 2},
		"rewritten prompts":         {gatewayHabits{rewritesPrompts: true}, 0},
		"a few prompts":             {gatewayHabits{prompts: 20}, 2},
		"one prompt":                {gatewayHabits{prompts: 1}, 6},
		"one prompt and one reply":  {gatewayHabits{prompts: 1, replies: 1}, 12},
		"all alike, apart from ids": {gatewayHabits{prompts: 1, replies: 1, passesIDs: true}, 0},
	} {
		for seed := range uint64(5) {
			g := makeUpGateway(seed, c.habits)
			if _, err := gatewayOf(g.outer, g.inner, nil); err != nil {
				t.Fatal(err)
			}
			wrong := 0
			for _, o := range g.outer {
				if fmt.Sprint(o.attempts) != fmt.Sprint(g.attempts[o]) {
					wrong++
				}
			}
			if wrong > c.mostWrong {
				t.Errorf("%s, seed %d: %d requests have the wrong attempts", name, seed, wrong)
			}
		}
	}
}

func TestTapesThatShareNothingAreRefused(t *testing.T) {
	outer := []*hop{{chosen: true, gist: conversation.Gist{Prompt: 1}}}
	inner := []*hop{{chosen: true, gist: conversation.Gist{Prompt: 2}}}
	if g, err := gatewayOf(outer, inner, nil); err == nil {
		t.Errorf("got %+v", g)
	}
}

func TestWhatAClientDidNotWaitForIsNoChange(t *testing.T) {
	inner := &hop{result: analyze.OK, gist: conversation.Gist{Text: 1}}
	for result, want := range map[analyze.Result]int{analyze.Cancelled: 0, analyze.OK: 1, analyze.Failed: 2} {
		if got := changes(&hop{result: result, gist: conversation.Gist{Text: 2}}, inner); len(got) != want {
			t.Errorf("%s: %v", result, got)
		}
	}
}

func TestSomeoneElsesRequestWithTheSamePromptIsNoPair(t *testing.T) {
	g := makeUpGateway(1, gatewayHabits{})
	const prompt = 1 << 50
	last := g.outer[len(g.outer)-1]
	refused := &hop{chosen: true, timed: true, result: analyze.Failed, start: last.end, end: last.end, gist: conversation.Gist{Prompt: prompt}}
	first := g.inner[0]
	stranger := &hop{chosen: true, timed: true, result: analyze.OK, start: first.start, end: first.end, gist: conversation.Gist{Prompt: prompt, Text: prompt}}
	gateway, err := gatewayOf(append(g.outer, refused), append(g.inner, stranger), nil)
	if err != nil || refused.attempts != nil || gateway.OnlyInner != 1 {
		t.Errorf("got %+v, %v", gateway, err)
	}
}

func TestAnErrorsStatusMustBePassedOn(t *testing.T) {
	failedWith := func(status int) *hop { return &hop{result: analyze.Failed, reply: Reply{errorStatus: status}} }
	if got := changes(failedWith(500), failedWith(429)); len(got) != 1 || got[0] != (Aspect{Status, "500 against 429"}) {
		t.Errorf("got %v", got)
	}
	if got := changes(failedWith(429), failedWith(429)); got != nil {
		t.Errorf("got %v", got)
	}
}
