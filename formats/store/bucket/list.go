package bucket

import (
	"context"
	"errors"
	"slices"
	"strings"
	"time"

	"github.com/aws/aws-sdk-go-v2/aws"
	"github.com/aws/aws-sdk-go-v2/service/s3"
)

// An entry is an object as it was when listed.
type entry struct {
	location
	size int64
	etag *string
}

// A lister finds the objects that may hold exchanges that started in a span.
type lister struct {
	client
	since, until time.Time

	// late has the keys of each root's late files, or nil if the root has no index.
	late    map[location][]string
	found   []entry
	skipped bool
}

// list returns the object at l, or else those below it in order of key.
func (ls *lister) list(ctx context.Context, l location) ([]entry, error) {
	if l != l.folder() {
		head, err := ls.HeadObject(ctx, &s3.HeadObjectInput{Bucket: &l.bucket, Key: &l.key})
		// Stores that keep real folders answer for those too, with no size.
		if err == nil && aws.ToInt64(head.ContentLength) > 0 {
			return []entry{{l, *head.ContentLength, head.ETag}}, nil
		}
		// A refused HEAD has no body to say why, so go on to the listing, whose refusal does.
		if err != nil && headersIn(err) == nil {
			return nil, ls.explainTransport(err)
		}
	}
	if err := ls.walk(ctx, l.folder(), l.folder().key); err != nil {
		return nil, err
	}
	if len(ls.found) == 0 && !ls.skipped {
		return nil, errors.New("the bucket exists, but has nothing under this prefix; check the path, or wait for the first upload")
	}
	slices.SortFunc(ls.found, func(a, b entry) int { return strings.Compare(a.key, b.key) })
	return ls.found, nil
}

// walk goes folder by folder where that may let it skip days, and otherwise lists all at once.
func (ls *lister) walk(ctx context.Context, folder location, top string) error {
	_, dated := periodOf(folder.key)
	byFolder := !dated && (!ls.since.IsZero() || !ls.until.IsZero())
	return ls.each(ctx, folder, byFolder, func(e entry, isFolder bool) error {
		if isHidden(strings.TrimPrefix(e.key, top)) || !isFolder && strings.HasSuffix(e.key, "/") {
			return nil
		}
		wanted, err := ls.wants(ctx, e.location)
		switch {
		case err != nil:
			return err
		case !wanted:
			ls.skipped = true
		case isFolder:
			return ls.walk(ctx, e.location, top)
		default:
			ls.found = append(ls.found, e)
		}
		return nil
	})
}

// isHidden follows the rule for local folders.
func isHidden(path string) bool {
	return strings.Contains("/"+path, "/.") || strings.Contains("/"+path, "/_")
}

func (ls *lister) wants(ctx context.Context, l location) (bool, error) {
	p, dated := periodOf(l.key)
	switch {
	case dated && p.endsBefore(ls.since):
		return false, nil
	case !dated || !p.beginsAfter(ls.until):
		return true, nil
	}
	late, err := ls.lateFiles(ctx, l.withKey(p.root))
	if late == nil {
		return true, err // without an index, any later folder may hold a late file
	}
	next, _ := slices.BinarySearch(late, l.key)
	return next < len(late) && strings.HasPrefix(late[next], l.key), err
}

func (ls *lister) lateFiles(ctx context.Context, root location) ([]string, error) {
	if keys, known := ls.late[root]; known {
		return keys, nil
	}
	var keys []string
	index := root.withKey(root.key + lateIndex)
	err := ls.each(ctx, index, false, func(e entry, _ bool) error {
		keys = append(keys, root.key+strings.TrimPrefix(e.key, index.key))
		return nil
	})
	slices.Sort(keys)
	if !slices.Contains(keys, root.key+indexNote) {
		keys = nil
	}
	ls.late[root] = keys
	return keys, err
}

// each visits all the objects below a folder, or with byFolder its own objects and folders.
func (c client) each(ctx context.Context, folder location, byFolder bool, visit func(e entry, isFolder bool) error) error {
	request := &s3.ListObjectsV2Input{Bucket: &folder.bucket, Prefix: &folder.key}
	if byFolder {
		request.Delimiter = new("/")
	}
	for pages := s3.NewListObjectsV2Paginator(c, request); pages.HasMorePages(); {
		limited, cancel := context.WithTimeout(ctx, timeoutFor(0))
		page, err := pages.NextPage(limited)
		cancel()
		if err != nil {
			return c.explain(err, folder, "s3:ListBucket")
		}
		for _, object := range page.Contents {
			if err := visit(entry{folder.withKey(aws.ToString(object.Key)), aws.ToInt64(object.Size), object.ETag}, false); err != nil {
				return err
			}
		}
		for _, below := range page.CommonPrefixes {
			if err := visit(entry{location: folder.withKey(aws.ToString(below.Prefix))}, true); err != nil {
				return err
			}
		}
	}
	return nil
}
