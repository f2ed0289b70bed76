package tape

// ThroughParquetGo returns the section as it would be read had another program written it.
func (s Section) ThroughParquetGo() Section {
	s.groups = []rowGroup{{RowGroup: s.groups[0].RowGroup}}
	return s
}

// ColumnsLeftToParquetGo names the section's columns that ownPages would not read.
func (s Section) ColumnsLeftToParquetGo() (names []string) {
	for name, leaves := range s.file.columns {
		if _, isOwn := s.groups[0].pagesOf(leaves[0]).(*ownPages); !isOwn {
			names = append(names, name)
		}
	}
	return names
}
