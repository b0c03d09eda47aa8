package filter

import (
	"fmt"
	"strings"
	"unicode"
	"unicode/utf8"

	"paimonidx/core/internal/base/errs"
)

type tokenKind uint8

const (
	endToken tokenKind = iota
	wordToken
	quotedNameToken
	stringToken
	numberToken
	parameterToken
	symbolToken
)

type token struct {
	kind  tokenKind
	text  string // without quotes or the $ of a parameter
	start int
}

// lexer cuts SQL text into tokens. It, and the parsers on top of it, report bad
// input by panicking with a refusal, which their entry points recover.
type lexer struct {
	subject string // what the text is, for messages
	source  string
	end     int // of the current token
	lastEnd int // of the token before it
	token
}

type refusal struct{ err error }

// recoverRefusal is deferred by each entry point.
func recoverRefusal(err *error) {
	switch r := recover().(type) {
	case nil:
	case refusal:
		*err = r.err
	default:
		panic(r)
	}
}

// begin checks the text as a whole and reads its first token.
func (l *lexer) begin() {
	if len(l.source) > MaxLength {
		panic(refusal{errs.Invalid("the %s is %d bytes long and the limit is %d; pass long lists as parameters",
			l.subject, len(l.source), MaxLength)})
	}
	if !utf8.ValidString(l.source) {
		panic(refusal{errs.Invalid("the %s is not valid UTF-8; write binary values as X'00ff'", l.subject)})
	}
	l.advance()
}

// refuse returns what to panic with for a fault at a byte offset.
func (l *lexer) refuse(at int, format string, args ...any) refusal {
	return refusal{errs.Invalid("%w\n%s", fmt.Errorf(format, args...), l.place(at))}
}

// place shows the text around a byte offset, with a caret under it.
func (l *lexer) place(at int) string {
	const context = 50 // bytes on either side
	from, to := max(0, at-context), min(len(l.source), at+context)
	for from > 0 && !utf8.RuneStart(l.source[from]) {
		from--
	}
	for to < len(l.source) && !utf8.RuneStart(l.source[to]) {
		to++
	}
	before, after := printable(l.source[from:at]), printable(l.source[at:to])
	if from > 0 {
		before = "..." + before
	}
	if to < len(l.source) {
		after += "..."
	}
	return fmt.Sprintf("at position %d of the %s:\n  %s%s\n  %*s^", utf8.RuneCountInString(l.source[:at])+1,
		l.subject, before, after, utf8.RuneCountInString(before), "")
}

func printable(text string) string {
	return strings.Map(func(r rune) rune {
		if unicode.IsControl(r) {
			return ' '
		}
		return r
	}, text)
}

// brief shortens the user's text for a message.
func brief(text string) string {
	const longest = 60
	if len(text) <= longest {
		return printable(text)
	}
	return printable(strings.ToValidUTF8(text[:longest], "")) + "..."
}

// unexpected refuses the current token.
func (l *lexer) unexpected(wanted string) refusal {
	if l.kind == endToken {
		return l.refuse(l.start, "expected %s but the %s ends", wanted, l.subject)
	}
	return l.refuse(l.start, "expected %s but found %s", wanted, brief(l.source[l.start:l.end]))
}

// is reports whether the current token is this symbol or upper-case keyword.
func (l *lexer) is(text string) bool {
	return len(l.text) == len(text) && (l.kind == symbolToken && l.text == text ||
		l.kind == wordToken && strings.EqualFold(l.text, text))
}

func (l *lexer) accept(text string) bool {
	found := l.is(text)
	if found {
		l.advance()
	}
	return found
}

func (l *lexer) expect(texts ...string) {
	for _, text := range texts {
		if !l.accept(text) {
			panic(l.unexpected(text))
		}
	}
}

// advance reads the next token.
func (l *lexer) advance() {
	l.lastEnd = l.end
	l.skipBlanks()
	l.start = l.end
	rest := l.source[l.start:]
	if rest == "" {
		l.kind, l.text = endToken, ""
		return
	}
	switch c := rest[0]; {
	case isDigit(c) || c == '.' && len(rest) > 1 && isDigit(rest[1]):
		l.take(numberToken, numberLength(rest))
		if n := wordLength(l.source[l.end:]); n > 0 {
			panic(l.refuse(l.start, "%s is not a number; put a column name that starts with a digit in double quotes",
				brief(l.source[l.start:l.end+n])))
		}
	case c == '\'':
		l.takeQuoted(stringToken)
	case c == '"' || c == '`':
		l.takeQuoted(quotedNameToken)
	case c == '$':
		l.take(parameterToken, 1+wordLength(rest[1:]))
		if l.text = l.text[1:]; l.text == "" {
			panic(l.refuse(l.start, "a parameter needs a name, as in $id"))
		}
	default:
		if n := wordLength(rest); n > 0 {
			l.take(wordToken, n)
		} else {
			l.take(symbolToken, symbolLength(rest))
		}
	}
}

func (l *lexer) take(kind tokenKind, length int) {
	l.end += length
	l.kind, l.text = kind, l.source[l.start:l.end]
}

// takeQuoted reads text between marks, in which a doubled mark stands for itself.
func (l *lexer) takeQuoted(kind tokenKind) {
	mark := l.source[l.start : l.start+1]
	for doubled := false; ; doubled = true {
		length := strings.Index(l.source[l.end+1:], mark)
		if length < 0 {
			panic(l.refuse(l.start, "the %s that opens here is never closed; inside text, write it twice", mark))
		}
		l.end += length + 2
		if !strings.HasPrefix(l.source[l.end:], mark) {
			l.kind, l.text = kind, l.source[l.start+1:l.end-1]
			if doubled {
				l.text = strings.ReplaceAll(l.text, mark+mark, mark)
			}
			return
		}
	}
}

func (l *lexer) skipBlanks() {
	for l.end < len(l.source) {
		rest := l.source[l.end:]
		switch r, size := utf8.DecodeRuneInString(rest); {
		case r > '/' && r < utf8.RuneSelf:
			return
		case unicode.IsSpace(r):
			l.end += size
		case strings.HasPrefix(rest, "--"):
			comment, _, _ := strings.Cut(rest, "\n")
			l.end += len(comment)
		case strings.HasPrefix(rest, "/*"):
			_, after, closed := strings.Cut(rest[2:], "*/")
			if !closed {
				panic(l.refuse(l.end, "the comment that opens here is never closed with */"))
			}
			l.end = len(l.source) - len(after)
		default:
			return
		}
	}
}

func isDigit(c byte) bool { return c-'0' <= 9 }

func digitsLength(text string) int {
	n := 0
	for n < len(text) && isDigit(text[n]) {
		n++
	}
	return n
}

// numberLength measures digits, a fraction and an exponent at the start of text.
func numberLength(text string) int {
	n := digitsLength(text)
	if n < len(text) && text[n] == '.' {
		n += 1 + digitsLength(text[n+1:])
	}
	if n+1 < len(text) && text[n]|0x20 == 'e' {
		sign := bit(text[n+1] == '+' || text[n+1] == '-')
		if digits := digitsLength(text[n+1+sign:]); digits > 0 {
			n += 1 + sign + digits
		}
	}
	return n
}

// wordLength measures the letters, digits and underscores, of any script, at the start of text.
func wordLength(text string) int {
	for i, r := range text {
		if r < utf8.RuneSelf {
			if c := byte(r); c|0x20-'a' >= 26 && !isDigit(c) && c != '_' {
				return i
			}
		} else if !unicode.In(r, unicode.Letter, unicode.Mark, unicode.Number) {
			return i
		}
	}
	return len(text)
}

func symbolLength(text string) int {
	if strings.HasPrefix(text, "<=>") {
		return 3
	}
	switch text[:min(2, len(text))] {
	case "<=", ">=", "<>", "!=", "==", "::", "&&", "||", "^@", "//":
		return 2
	}
	_, size := utf8.DecodeRuneInString(text)
	return size
}

var reserved = [...]string{"AND", "OR", "NOT", "IN", "IS", "BETWEEN", "LIKE", "ILIKE", "NULL", "TRUE", "FALSE"}

// isReserved reports whether a column of this name has to be quoted.
func isReserved(word string) bool {
	for _, keyword := range &reserved {
		if len(word) == len(keyword) && strings.EqualFold(word, keyword) {
			return true
		}
	}
	return false
}
