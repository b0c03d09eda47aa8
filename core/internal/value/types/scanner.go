package types

import (
	"strings"
	"unicode"
	"unicode/utf8"
)

// scanner cuts a type or a list of columns into words, quoted names and single symbols. A word
// may start with a digit. A colon counts as a space, so that "id: INT" is a column.
type scanner struct{ token, rest string }

func newScanner(text string) *scanner {
	s := &scanner{rest: text}
	s.Advance()
	return s
}

func (s *scanner) Token() string { return s.token }

func (s *scanner) Advance() {
	text := strings.TrimLeftFunc(s.rest, func(r rune) bool { return r == ':' || unicode.IsSpace(r) })
	length := len(text) - len(strings.TrimLeftFunc(text, isWordRune))
	if length == 0 {
		_, length = utf8.DecodeRuneInString(text)
		length = max(length, quotedLength(text))
	}
	s.token, s.rest = text[:length], text[length:]
}

func isWordRune(r rune) bool {
	return r == '_' || unicode.IsLetter(r) || unicode.IsNumber(r) || unicode.IsMark(r)
}

// quotedLength measures a name in double quotes or backticks, in which a doubled mark stands for itself.
// It returns 0 if text starts with no such name.
func quotedLength(text string) int {
	if text == "" || text[0] != '"' && text[0] != '`' {
		return 0
	}
	end := 0
	for end < len(text) && text[end] == text[0] {
		inside := strings.IndexByte(text[end+1:], text[0])
		if inside < 0 {
			return 0
		}
		end += inside + 2
	}
	return end
}

// unquoted returns the name that a token spells, if it is one.
func unquoted(token string) (name string, ok bool) {
	if quotedLength(token) > 0 {
		mark := token[:1]
		return strings.ReplaceAll(token[1:len(token)-1], mark+mark, mark), true
	}
	first, _ := utf8.DecodeRuneInString(token)
	return token, isWordRune(first)
}
