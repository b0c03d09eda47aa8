package retention

import (
	"fmt"
	"regexp"
	"strconv"
	"strings"
	"time"

	"paimonidx/core/internal/base/errs"
	"paimonidx/core/internal/format/options"
)

var defaultTime = regexp.MustCompile(`^(\d{1,9})-(\d\d?)-(\d\d?)(?: (\d\d?):(\d\d?):(\d\d?)(?:\.\d{1,9})?)?$`)

// parseDefaultTime reads a partition's time without a formatter. As in Paimon, a field that is too large carries over.
func parseDefaultTime(text string) (time.Time, bool) {
	found := defaultTime.FindStringSubmatch(text)
	if found == nil {
		return time.Time{}, false
	}
	var n [6]int
	for i := range n {
		n[i], _ = strconv.Atoi(found[i+1]) // an absent field is 0
	}
	return time.Date(n[0], time.Month(n[1]), n[2], n[3], n[4], n[5], 0, time.UTC), true
}

// timeFormat is a pattern of Java's DateTimeFormatter, as far as it has numbers and literal text.
type timeFormat struct {
	expression *regexp.Regexp
	fields     []string // of each group, such as "MM"
}

var formatPart = regexp.MustCompile(`'(?:[^']|'')*'|y+|u+|M+|d+|H+|m+|s+|S+|(?s:.)`)

func newTimeFormat(pattern string) (f timeFormat, err error) {
	var expression strings.Builder
	for _, part := range formatPart.FindAllString(pattern, -1) {
		switch letter := part[0]; {
		case part == "''":
			expression.WriteByte('\'')
		case letter == '\'' && len(part) > 1:
			expression.WriteString(regexp.QuoteMeta(strings.ReplaceAll(part[1:len(part)-1], "''", "'")))
		case strings.IndexByte("yuS", letter) >= 0 && len(part) <= 9, strings.IndexByte("MdHms", letter) >= 0 && len(part) <= 2:
			most := len(part)
			if letter != 'S' && most != 2 {
				most = 9
			}
			fmt.Fprintf(&expression, `(\d{%d,%d})`, len(part), most)
			f.fields = append(f.fields, part)
		case 'a' <= letter|0x20 && letter|0x20 <= 'z', strings.IndexByte("'[]{}#", letter) >= 0:
			return f, errs.Unsupported("%q in option %s is not supported; use yyyy, MM, dd, HH, mm, ss, SSS and quoted text",
				part, options.PartitionTimeFormatter)
		default:
			expression.WriteString(regexp.QuoteMeta(part))
		}
	}
	f.expression, err = regexp.Compile("^" + expression.String() + "$")
	return f, err
}

// parse needs a year, a month and a day. As in Java, a day that its month lacks is the last that it has.
func (f timeFormat) parse(text string) (time.Time, bool) {
	found := f.expression.FindStringSubmatch(text)
	if found == nil {
		return time.Time{}, false
	}
	n := map[byte]int{}
	for i, field := range f.fields {
		letter := field[0]
		if letter == 'u' {
			letter = 'y'
		}
		if n[letter], _ = strconv.Atoi(found[i+1]); letter == 'y' && len(field) == 2 {
			n[letter] += 2000
		}
	}
	year, month, day, hour, minute, second := n['y'], n['M'], n['d'], n['H'], n['m'], n['s']
	if year < 1 || month < 1 || month > 12 || day < 1 || day > 31 || minute > 59 || second > 59 || hour*3600+minute*60+second > 24*3600 {
		return time.Time{}, false
	}
	day = min(day, time.Date(year, time.Month(month)+1, 0, 0, 0, 0, 0, time.UTC).Day())
	return time.Date(year, time.Month(month), day, hour, minute, second, 0, time.UTC), true
}
