package output

import (
	"cmp"
	"slices"
	"strconv"
	"strings"
)

// Dashed puts a dash in each empty cell, so that the columns after it can still be counted.
func Dashed(cells ...string) []string {
	dashed := make([]string, len(cells))
	for i, cell := range cells {
		dashed[i] = cmp.Or(cell, "-")
	}
	return dashed
}

// Join joins the parts that are not empty.
func Join(separator string, parts ...string) string {
	return strings.Join(slices.DeleteFunc(slices.Clone(parts), func(part string) bool { return part == "" }), separator)
}

// Count is a number with its noun, such as "1 host" or "3 hosts".
func Count(n int, noun string) string {
	if n != 1 {
		noun += "s"
	}
	return strconv.Itoa(n) + " " + noun
}

// Numbers is a list of ports or ids as one cell.
func Numbers[N ~int | ~int32](numbers []N) string {
	texts := make([]string, len(numbers))
	for i, number := range numbers {
		texts[i] = strconv.Itoa(int(number))
	}
	return strings.Join(texts, ",")
}

// Number is a cell that is empty if the number is not known.
func Number(number *int32) string {
	if number == nil {
		return ""
	}
	return strconv.Itoa(int(*number))
}

// YesNo is a cell that is empty if the answer is not known.
func YesNo(answer *bool) string {
	switch {
	case answer == nil:
		return ""
	case *answer:
		return "Yes"
	}
	return "No"
}
