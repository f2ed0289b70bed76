package stream_test

import "testing"

func TestACountThatNoServerCanMeanIsUnknown(t *testing.T) {
	for _, count := range []string{"9223372036854775807", "1000000001", "1e30", "1e999", "99999999999999999999999", `"9223372036854775807"`, "-1"} {
		for name, event := range map[string]string{
			"usage":     `{"choices":[],"usage":{"prompt_tokens":` + count + `,"completion_tokens":` + count + `}}`,
			"llama.cpp": `{"choices":[],"timings":{"prompt_n":` + count + `,"cache_n":0,"predicted_n":` + count + `}}`,
		} {
			s := read(chatStream("", chatPieces("a")[0], event))
			input, hasInput := s.InputTokens()
			output, hasOutput := s.OutputTokens()
			if hasInput || hasOutput {
				t.Errorf("%s of %s gives %d in and %d out", name, count, input, output)
			}
		}
	}
	s := read(chatStream("", chatPieces("a")[0], `{"usage":{"completion_tokens":-1}}`, `{"usage":{"completion_tokens":1000000000}}`))
	_, impossible := s.Usage.Impossible()
	if output, _ := s.OutputTokens(); output != 1e9 || impossible {
		t.Errorf("a placeholder and then the largest count give %d", output)
	}
}
