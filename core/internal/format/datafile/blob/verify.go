package blob

import "hash/crc32"

// Verify checks every record, of whatever size.
func (r *Reader) Verify() error {
	buffer := make([]byte, min(r.file.Size, hugeBytes))
	for i, end := range r.index.offsets[1:] {
		start := r.index.offsets[i]
		if start == end {
			continue
		}
		var sum uint32
		for offset := start; offset < end-tailSize; {
			part := buffer[:min(end-tailSize-offset, int64(len(buffer)))]
			if err := r.ReadAt(part, offset); err != nil {
				return err
			}
			sum, offset = crc32.Update(sum, crc32.IEEETable, part), offset+int64(len(part))
		}
		if err := r.ReadAt(buffer[:tailSize], end-tailSize); err != nil {
			return err
		}
		if err := checkTail(Extent{r.file, start + headSize, end - start - frameSize}, sum, buffer[:tailSize]); err != nil {
			return err
		}
	}
	return nil
}
