package kserve

import (
	"fmt"
	"strings"
	"testing"

	"github.com/tidwall/gjson"
)

func TestFieldsLieInTheirMessage(t *testing.T) {
	message := []byte("\x08\x96\x01" + bytesField(2, "hi") + "\x1d\x01\x00\x00\x00")
	var got []string
	for field, err := range Fields(message) {
		if err != nil {
			t.Fatal(err)
		}
		got = append(got, fmt.Sprintf("%d:%x", field.Number, field.Value))
		if field.Number == 2 {
			copy(field.Value, "no")
		}
	}
	if got, want := strings.Join(got, " "), "1:9601 2:6869 3:01000000"; got != want {
		t.Errorf("fields = %s, want %s", got, want)
	}
	if !strings.Contains(string(message), "no") {
		t.Error("changing a field's value did not change the message")
	}
}

func TestIsMessage(t *testing.T) {
	for data, want := range map[string]bool{
		"":                 true,
		bytesField(1, "a"): true,
		"\x0a\x05ab":       false, // cut short
		"\x08":             false, // a tag without its value
		"\x0b\x0c":         false, // a group
		"\x00\x01":         false, // there is no field 0
	} {
		if got := IsMessage([]byte(data)); got != want {
			t.Errorf("IsMessage(%q) = %v", data, got)
		}
	}
}

func TestProtoJSONIsEncodedAsItWasSent(t *testing.T) {
	const bare = `{"modelName":"m","parameters":{"triton_final_response":{"boolParam":true}},
		"outputs":[{"name":"t","datatype":"INT64","shape":["2"],"contents":{"int64_contents":["-1",7]}}]}`
	for _, text := range []string{bare, `{"inferResponse":` + bare + `}`} {
		data, err := EncodeProtoJSON(gjson.Parse(text))
		if err != nil || !IsProtoJSON(gjson.Parse(text)) {
			t.Fatalf("%s: not taken for a response (%v)", text, err)
		}
		if m := response(t, string(data)); m.Model != "m" || m.Final == nil || !*m.Final || values(m) != "[-1 7]" {
			t.Errorf("%s: decoded as %+v", text, m)
		}
	}
	if IsProtoJSON(gjson.Parse(`{"model_name":"m","outputs":[{"datatype":"INT64","data":[1]}]}`)) {
		t.Error("a REST reply was taken for protobuf's JSON")
	}
}
