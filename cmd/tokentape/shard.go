package main

import (
	"errors"
	"fmt"
	"strconv"
	"strings"

	"github.com/spf13/cobra"

	"github.com/tokentape/tokentape/formats/input"
)

// sharding is the flags that divide the files among machines.
type sharding struct {
	index, count int
	by           string
}

func (s *sharding) addFlags(cmd *cobra.Command) {
	s.by = "recorder"
	cmd.Flags().Var(s, "shard", "read only share `I/N` of the files, from 0/N; analyze merges the tables")
	addChoiceFlag(cmd, &s.by, "shard-by", "what a share is made of", "recorder", "file")
}

func (s *sharding) shard() input.Shard {
	return input.Shard{Index: s.index, Count: s.count, ByFile: s.by == "file"}
}

func (s *sharding) Type() string { return "shard" }

func (s *sharding) String() string {
	if s.count == 0 {
		return ""
	}
	return fmt.Sprintf("%d/%d", s.index, s.count)
}

func (s *sharding) Set(text string) error {
	first, second, _ := strings.Cut(text, "/")
	index, indexErr := strconv.Atoi(first)
	count, countErr := strconv.Atoi(second)
	if indexErr != nil || countErr != nil || index < 0 || index >= count {
		return errors.New("four shards are 0/4, 1/4, 2/4 and 3/4")
	}
	s.index, s.count = index, count
	return nil
}
