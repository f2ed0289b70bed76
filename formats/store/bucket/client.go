// Package bucket reads and writes tapes in S3 and the stores that speak its
// protocol. It is shared between tokentape's folders and is not API.
package bucket

import (
	"cmp"
	"context"
	"fmt"
	"net"
	"net/http"
	"strings"
	"time"

	"github.com/aws/aws-sdk-go-v2/aws"
	"github.com/aws/aws-sdk-go-v2/aws/ratelimit"
	"github.com/aws/aws-sdk-go-v2/aws/retry"
	awshttp "github.com/aws/aws-sdk-go-v2/aws/transport/http"
	"github.com/aws/aws-sdk-go-v2/config"
	"github.com/aws/aws-sdk-go-v2/service/s3"
	"github.com/aws/smithy-go/logging"
)

const scheme = "s3://"

// IsURL reports whether path is in a bucket.
func IsURL(path string) bool { return strings.HasPrefix(path, scheme) }

// A location is an object, or a folder of objects.
type location struct{ bucket, key string }

// parse takes the key as it is written, without unescaping, as the AWS command line does.
func parse(url string) (location, error) {
	bucket, key, _ := strings.Cut(strings.TrimPrefix(url, scheme), "/")
	switch {
	case strings.Contains(bucket, "@"):
		return location{}, fmt.Errorf("an %s path cannot hold keys; put them in AWS_ACCESS_KEY_ID and AWS_SECRET_ACCESS_KEY", scheme)
	case !IsURL(url) || bucket == "" || strings.Contains(bucket, ":"):
		return location{}, fmt.Errorf("%s: not of the form %sbucket/prefix; the store's address goes in AWS_ENDPOINT_URL", url, scheme)
	}
	return location{bucket, key}, nil
}

func (l location) String() string { return scheme + l.bucket + "/" + l.key }

func (l location) withKey(key string) location { return location{l.bucket, key} }

// folder ends the key in a slash, so that "run1" does not cover "run10".
func (l location) folder() location {
	if l.key != "" && !strings.HasSuffix(l.key, "/") {
		l.key += "/"
	}
	return l
}

type client struct{ *s3.Client }

// newClient reads the standard AWS variables and files. It opens no connection.
func newClient(ctx context.Context) (client, error) {
	transport := awshttp.NewBuildableClient().
		WithDialerOptions(func(d *net.Dialer) { d.Timeout = 10 * time.Second }).
		WithTransportOptions(func(t *http.Transport) {
			t.ResponseHeaderTimeout = 30 * time.Second
			t.MaxIdleConnsPerHost = 64
		})
	settings, err := config.LoadDefaultConfig(ctx, config.WithHTTPClient(transport), config.WithLogger(logging.Nop{}), config.WithRetryer(newRetryer))
	if err != nil {
		return client{}, fmt.Errorf("%w; check the AWS_ variables and ~/.aws/config", err)
	}
	pathStyle, err := allowsPathStyle()
	if err != nil {
		return client{}, err
	}
	settings.Region = cmp.Or(settings.Region, "us-east-1")
	return client{s3.NewFromConfig(settings, func(o *s3.Options) {
		// Other stores seldom have a host name for each bucket, or AWS's newer checksums.
		o.UsePathStyle = o.BaseEndpoint != nil && pathStyle
		o.RequestChecksumCalculation = aws.RequestChecksumCalculationWhenRequired
		o.ResponseChecksumValidation = aws.ResponseChecksumValidationWhenRequired
		o.HTTPSignerV4 = signerWithoutAcceptEncoding{o.HTTPSignerV4}
	})}, nil
}

// newRetryer has no quota of retries, which a long outage would use up.
func newRetryer() aws.Retryer {
	return retry.NewStandard(func(o *retry.StandardOptions) {
		o.RateLimiter = ratelimit.None
		o.MaxAttempts = 4
		o.MaxBackoff = time.Second
	})
}

// endpoint names the store in messages.
func (c client) endpoint() string {
	if custom := c.Options().BaseEndpoint; custom != nil {
		return withoutUser(*custom)
	}
	return "AWS S3 in " + c.Options().Region
}

func withoutUser(url string) string {
	if at := strings.LastIndex(url, "@"); at >= 0 {
		return url[at+1:]
	}
	return url
}

// timeoutFor is how long a transfer may take before it counts as stalled.
func timeoutFor(bytes int64) time.Duration {
	const slowest = 50 << 10 // bytes a second
	return 2*time.Minute + time.Duration(bytes/slowest)*time.Second
}
