package mergetree

// lookupMerge merges one key of a table that needs lookup. There a record above
// level 0 is the key's whole state, and supersedes those of deeper levels. So the engine
// gets the records of level 0 and one high-level record: the candidate of the lowest
// level above 0 or, failing that, the one that was looked up in the deeper levels.
type lookupMerge struct {
	candidates
	engine engine
}

// merge returns the merged row, and the high-level record that went into it, which is the
// changelog's before image. Either of that and stored has no run if there is none.
func (m *lookupMerge) merge(stored record) (after outcome, before record, err error) {
	high := -1
	err = m.each(func(position int, r record) error {
		if r.level > 0 && (high < 0 || r.level < before.level) {
			high, before = position, r
		}
		return nil
	})
	if err != nil {
		return after, before, err
	}
	pending := high < 0 && stored.run != nil
	if pending {
		before = stored
	}

	m.engine.reset()
	err = m.each(func(position int, r record) error {
		if pending && m.format.compareAge(stored, r) < 0 {
			pending = false
			if err := m.engine.add(stored); err != nil {
				return err
			}
		}
		if r.level <= 0 || position == high {
			return m.engine.add(r)
		}
		return nil
	})
	if err == nil && pending {
		err = m.engine.add(stored)
	}
	if err == nil {
		after, err = m.engine.result()
	}
	return after, before, err
}
