package textfile_test

import (
	"testing"

	"toolgate/proxy/internal/textfile"
)

func TestEveryEncodingThatAReleaseReadIsRead(t *testing.T) {
	for name, test := range map[string]struct{ data, want, wantWith1252 string }{
		"empty":                   {"", "", ""},
		"one byte":                {"a", "a", "a"},
		"UTF-8":                   {"aé😀", "aé😀", "aé😀"},
		"UTF-8 with a mark":       {"\xef\xbb\xbfaé", "aé", "aé"},
		"UTF-8 with a stray byte": {"é\xe9", "é\xe9", "é\xe9"},
		"a mark and a stray byte": {"\xef\xbb\xbfa\xe9", "a\xe9", "a\xe9"},
		"UTF-16LE with a mark":    {"\xff\xfea\x00\xe9\x00\x3d\xd8\x00\xde", "aé😀", "aé😀"},
		"UTF-16BE with a mark":    {"\xfe\xff\x00a\x00\xe9\xd8\x3d\xde\x00", "aé😀", "aé😀"},
		"UTF-16LE":                {"a\x00\xe9\x00", "aé", "aé"},
		"UTF-16BE":                {"\x00a\x00\xe9", "aé", "aé"},
		"UTF-16, cut short":       {"\xff\xfea\x00b", "a\ufffd", "a\ufffd"},
		"Windows-1252":            {"a\xe9\x80", "a\xe9\x80", "aé€"},
	} {
		if got := textfile.Decode([]byte(test.data)); string(got) != test.want {
			t.Errorf("%s: Decode returned %q", name, got)
		}
		if got := textfile.DecodeWithWindows1252([]byte(test.data)); string(got) != test.wantWith1252 {
			t.Errorf("%s: DecodeWithWindows1252 returned %q", name, got)
		}
	}
}
