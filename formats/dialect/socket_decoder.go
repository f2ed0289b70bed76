package dialect

import (
	"github.com/tokentape/tokentape/formats/framing"
	"github.com/tokentape/tokentape/formats/jsonview"
)

// A socketPlace says where a server's message stands among the answers on its socket.
type socketPlace struct {
	// lane is the same for all messages of an answer, and differs between answers that overlap.
	lane         string
	begins, ends bool
}

// maxLanes bounds the answers that are followed at one time.
const maxLanes = 1024

// A SocketDecoder reads a server's messages one at a time, for those who rewrite them.
// Unlike [Dialect.SplitSocket] it keeps none, and so cannot say which request each answers.
type SocketDecoder struct {
	dialect *Dialect
	lanes   map[string]*socketAnswer
	answers int32
}

type socketAnswer struct {
	reader Reader
	number int32
}

// NewSocketDecoder returns a decoder for one socket. For a dialect that is not spoken on sockets, it finds no facts.
func (d *Dialect) NewSocketDecoder() *SocketDecoder {
	return &SocketDecoder{dialect: d, lanes: map[string]*socketAnswer{}}
}

// Read returns the facts of a message, given its bytes and the JSON that they parse to. They are valid until
// the next call. The Choice of each channel numbers the answer, so that no two answers share a channel.
func (s *SocketDecoder) Read(data []byte, root jsonview.Value) []Fact {
	if !s.dialect.SpeaksOnSockets() {
		return nil
	}
	place := s.dialect.socket.place(root)
	answer := s.lanes[place.lane]
	if answer == nil || place.begins {
		answer = s.begin(place.lane)
	}
	if place.ends {
		delete(s.lanes, place.lane)
	}
	facts := answer.reader.Read(&framing.Event{Data: data})
	for i := range facts {
		facts[i].Channel.Choice = answer.number
	}
	return facts
}

func (s *SocketDecoder) begin(lane string) *socketAnswer {
	if len(s.lanes) == maxLanes {
		clear(s.lanes)
	}
	answer := &socketAnswer{number: s.answers}
	answer.reader.ParseEvery = true // or a value's span might be an earlier message's
	answer.reader.Reset(s.dialect)
	s.answers++
	s.lanes[lane] = answer
	return answer
}
