package spec

import (
	"encoding/json"
	"fmt"
	"math"
	"math/big"
	"regexp"
	"strconv"
	"strings"
)

// units are the prefixes of a printed size, by their power.
const units = " KMGTPE"

// SizeFilter is LOW:HIGH, LOW:, :HIGH or EXACT. Both ends are inclusive.
type SizeFilter struct {
	text      string
	low, high int64
}

var sizeValue = regexp.MustCompile(`^(\d{1,20}\.\d{0,20}|\d{1,20})([KMGT])B?$`)

// ParseSizeFilter reads Ceph's size grammar.
func ParseSizeFilter(text string) (SizeFilter, error) {
	low, high, isRange := strings.Cut(text, ":")
	if !isRange {
		high = low
	}
	filter := SizeFilter{text: text, high: math.MaxInt64}
	lowOK, highOK := high != "", low != ""
	if low != "" {
		_, filter.low, lowOK = decimalBytes(low)
	}
	if high != "" {
		filter.high, _, highOK = decimalBytes(high)
	}
	if !lowOK || !highOK {
		return SizeFilter{}, fmt.Errorf("%.80q is not a size filter: write 1T:4T, 1T:, :4T or 3.64T, with the unit K, M, G or T", text)
	}
	return filter, nil
}

// decimalBytes reads a value in powers of 1000, and rounds it to whole bytes both ways.
func decimalBytes(text string) (floor, ceiling int64, ok bool) {
	match := sizeValue.FindStringSubmatch(text)
	if match == nil {
		return 0, 0, false
	}
	value, ok := new(big.Rat).SetString(match[1] + "e" + strconv.Itoa(3*strings.Index(units, match[2])))
	if !ok {
		return 0, 0, false
	}
	whole := new(big.Int).Quo(value.Num(), value.Denom())
	switch {
	case whole.Cmp(big.NewInt(math.MaxInt64)) >= 0:
		return math.MaxInt64, math.MaxInt64, true
	case value.IsInt():
		return whole.Int64(), whole.Int64(), true
	}
	return whole.Int64(), whole.Int64() + 1, true
}

// Matches compares as Ceph does: the disk's printed size, which is in powers
// of 1024, is read back in powers of 1000. A disk sold as 4 TB is 3.64T.
func (f SizeFilter) Matches(printed string) bool {
	number, unit, _ := strings.Cut(printed, " ")
	value, err := strconv.ParseFloat(number, 64)
	power := strings.Index(units, strings.TrimSuffix(unit, "B"))
	if err != nil || power < 0 {
		return false
	}
	hundredths := int64(math.Round(value * 100))
	bytes := hundredths / 100
	if power > 0 {
		bytes = hundredths * int64(math.Pow10(3*power-2))
	}
	return f.low <= bytes && bytes <= f.high
}

// IsZero tells whether there is no filter.
func (f SizeFilter) IsZero() bool { return f.text == "" }

func (f SizeFilter) String() string { return f.text }

// MarshalJSON writes the filter as it was given.
func (f SizeFilter) MarshalJSON() ([]byte, error) { return json.Marshal(f.text) }

// UnmarshalJSON implements json.Unmarshaler.
func (f *SizeFilter) UnmarshalJSON(data []byte) error {
	var text Scalar
	err := text.UnmarshalJSON(data)
	if *f = (SizeFilter{}); err == nil && !text.IsZero() {
		*f, err = ParseSizeFilter(text.String())
	}
	return err
}

// HumanSize prints a size as ceph-volume does, such as "3.64 TB" for 4,000,787,030,016 bytes.
func HumanSize(bytes int64) string {
	value, power := float64(bytes), 0
	for ; value >= 1024; power++ {
		value /= 1024
	}
	return fmt.Sprintf("%.2f %sB", value, strings.TrimSpace(units[power:power+1]))
}

var volumeSize = regexp.MustCompile(`^(\d{1,18}(?:\.\d{1,9})?) ?(?:([KMGT])(?:I?B|I)?|B?)$`)

// VolumeBytes reads a value of block_db_size or its like: bytes, or a number
// with a unit. Here, unlike in a filter, ceph-volume counts in powers of 1024.
func VolumeBytes(text string) (int64, error) {
	if match := volumeSize.FindStringSubmatch(strings.ToUpper(text)); match != nil {
		value, err := strconv.ParseFloat(match[1], 64)
		if value = math.Ldexp(value, 10*strings.Index(units, match[2])); err == nil && value < 1<<62 {
			return int64(value), nil
		}
	}
	return 0, fmt.Errorf("%.80q is not a size: write bytes, or a value such as 64G", text)
}
