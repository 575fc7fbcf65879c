package volume

import "os"

// Expand raises a volume's size. It never lowers it.
func (s Store) Expand(name string, size int64) (Record, error) {
	record, err := s.Get(name)
	if err != nil || size <= record.SizeBytes {
		return record, err
	}
	record.SizeBytes = size
	switch {
	case record.Kind.IsFile():
		err = growFile(s.Path(record), size)
	case s.HasQuota(record):
		err = s.SetLimit(record, size)
	}
	if err != nil {
		return Record{}, err
	}
	return record, s.write(record)
}

// growFile goes by the file and not by the record, which an expansion that was cut short leaves behind.
func growFile(path string, size int64) error {
	stat, err := Fresh(path)
	if err != nil || int64(stat.Size) >= size {
		return err
	}
	return os.Truncate(path, size)
}
