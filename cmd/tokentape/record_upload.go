package main

import (
	"fmt"

	"github.com/tokentape/tokentape/formats/printable"
	"github.com/tokentape/tokentape/record"
)

// reportUploads says what reached the bucket, and returns where the tape is to be read.
func (r *recording) reportUploads(stats record.Stats) (tapePath string) {
	bucket := r.flags.options.Upload
	if bucket == "" {
		return r.flags.out
	}
	text := fmt.Sprintf("Uploaded %s to %s.", printable.Count(stats.UploadedFiles, "file"), printable.Argument(bucket))
	if stats.WaitingFiles > 0 {
		text += fmt.Sprintf(" Still in %s, for the next start to upload: %s.", printable.Argument(r.flags.out), printable.Count(stats.WaitingFiles, "file"))
	}
	r.console.tell(text, "uploads", "to", bucket, "uploaded_files", stats.UploadedFiles, "waiting_files", stats.WaitingFiles)
	if r.flags.options.DeleteUploaded && stats.UploadedFiles > 0 {
		return bucket
	}
	return r.flags.out
}
