package saved

import (
	"cmp"
	"encoding/binary"
	"fmt"
	"net/http"
	"net/url"
	"regexp"
	"slices"
	"strconv"
	"strings"

	"github.com/tidwall/gjson"

	"github.com/tokentape/tokentape/formats/internal/source"
	"github.com/tokentape/tokentape/formats/tape"
)

// Grpcurl is what grpcurl prints of a KServe or Triton inference. The messages
// are encoded again, so that they are read as recorded ones are.
var Grpcurl = source.Format{Recognises: isGrpcurl, Read: readGrpcurl}

const inferenceService = "/inference.GRPCInferenceService/"

var (
	grpcurlKey   = regexp.MustCompile(`"(inferResponse|errorMessage|rawOutputContents|modelName|infer_response|raw_output_contents|contents)"\s*:`)
	grpcurlError = regexp.MustCompile(`^ERROR:\s+Code: (\w+)\s+Message: ?(.*)`)
	streamMethod = regexp.MustCompile(`rpc ModelStreamInfer|[./]ModelStreamInfer\b`)

	grpcCodes = []string{
		"OK", "Canceled", "Unknown", "InvalidArgument", "DeadlineExceeded", "NotFound", "AlreadyExists", "PermissionDenied", "ResourceExhausted",
		"FailedPrecondition", "Aborted", "OutOfRange", "Unimplemented", "Internal", "Unavailable", "DataLoss", "Unauthenticated",
	}
)

// A call is one run of grpcurl.
type call struct {
	messages      []gjson.Result
	streamed, cut bool
	code, message string
}

func isGrpcurl(f *source.File) bool {
	if !strings.Contains(f.Head, "ERROR:") && !grpcurlKey.MatchString(f.Head) {
		return false
	}
	return len(findCalls(f.Head)) > 0
}

func readGrpcurl(f *source.File, sink *source.Sink) error {
	text, err := f.Whole()
	for i, c := range findCalls(text) {
		x, damage := c.exchange()
		if damage != nil {
			x.Losses = []tape.Loss{{Error: damage.Error()}}
			sink.Damage(fmt.Errorf("call %d: %w", i+1, damage))
		}
		if !sink.Add(x) {
			return nil
		}
	}
	return err
}

func findCalls(text string) (calls []call) {
	var c call
	var values valueCutter
	end := func() {
		if c.messages != nil || c.cut || c.code != "" {
			calls = append(calls, c)
		}
		c = call{}
	}
	for text != "" {
		if text = strings.TrimLeft(text, " \t"); strings.HasPrefix(text, "{") {
			value, valid := values.cut(text)
			c.add(gjson.Parse(value), valid)
			text = text[len(value):]
			continue
		}
		line, _, rest := cutLine(text)
		switch {
		case strings.HasPrefix(line, "ERROR:"):
			if m := grpcurlError.FindStringSubmatch(text); m != nil && slices.Contains(grpcCodes, m[1]) {
				c.code, c.message = m[1], strings.TrimSpace(m[2])
				end()
			}
		case isCommand(line) || strings.HasPrefix(line, "Resolved method descriptor:"):
			end()
			fallthrough
		default:
			c.streamed = c.streamed || streamMethod.MatchString(line)
		}
		text = rest
	}
	end()
	return calls
}

func (c *call) add(message gjson.Result, valid bool) {
	if valid && isInference(message) {
		c.messages = append(c.messages, message)
	} else if !valid && (c.messages != nil || isInference(message)) {
		c.cut = true
	}
}

func isWrapped(message gjson.Result) bool {
	return member(message, "infer_response").IsObject() || member(message, "error_message").Exists() && len(message.Map()) == 1
}

func isInference(message gjson.Result) bool {
	tensor := message.Get("outputs.0")
	return isWrapped(message) || member(message, "raw_output_contents").IsArray() ||
		tensor.Get("datatype").Exists() && !tensor.Get("data").Exists() && (message.Get("modelName").Exists() || tensor.Get("contents").Exists())
}

func (c call) exchange() (*tape.Exchange, error) {
	x := newExchange("grpcurl")
	grpc := tape.Headers{{Name: "content-type", Value: "application/grpc"}}
	x.Request.Fidelity, x.Request.Protocol, x.Request.Method, x.Request.Headers = tape.Rebuilt, "HTTP/2.0", http.MethodPost, grpc
	x.Response = tape.Response{Status: http.StatusOK, Headers: slices.Clone(grpc)}
	x.End.Trailers = tape.Headers{{Name: "grpc-status", Value: strconv.Itoa(slices.Index(grpcCodes, cmp.Or(c.code, "OK")))}}
	if c.message != "" {
		x.End.Trailers = append(x.End.Trailers, tape.Header{Name: "grpc-message", Value: strings.ReplaceAll(url.PathEscape(c.message), "%20", " ")})
	}
	x.Request.Target = inferenceService + "ModelInfer"
	if c.streamed || len(c.messages) > 1 || slices.ContainsFunc(c.messages, isWrapped) {
		x.Request.Target = inferenceService + "ModelStreamInfer"
	}

	var body []byte
	var damage error
	for i, message := range c.messages {
		fields := inferResponse
		if isWrapped(message) {
			fields = streamResponse
		}
		data, err := fields.encode(message)
		if err != nil {
			damage = cmp.Or(damage, fmt.Errorf("message %d: %w", i+1, err))
			continue
		}
		body = append(binary.BigEndian.AppendUint32(append(body, 0), uint32(len(data))), data...)
	}
	if c.cut {
		damage = cmp.Or(damage, fmt.Errorf("message %d is cut short or is not JSON", len(c.messages)+1))
	}
	setBody(x, string(body))
	return x, damage
}
