package version

import (
	"fmt"
	"testing"
)

func TestHidden(t *testing.T) {
	if got := fmt.Sprint(Compare("1.0.0-rc.2", "1.0.0-rc.10")); got != "-1" {
		t.Errorf("got %s", got)
	}
	if got := fmt.Sprint(Compare("1.0.0-99", "1.0.0-1a")); got != "-1" {
		t.Errorf("got %s", got)
	}
	if got := fmt.Sprint(Compare("1.0.0-a", "1.0.0-a.0")); got != "-1" {
		t.Errorf("got %s", got)
	}
	if got := fmt.Sprint(Compare("1.0.0-a-b", "1.0.0-a-c")); got != "-1" {
		t.Errorf("got %s", got)
	}
	if got := fmt.Sprint(Compare("1.0.0+x-y", "1.0.0")); got != "0" {
		t.Errorf("got %s", got)
	}
	if got := fmt.Sprint(Compare("1.0.0--1", "1.0.0-5")); got != "1" {
		t.Errorf("got %s", got)
	}
	if got := fmt.Sprint(Compare("1.0.0-100000000000000000000", "1.0.0-99999999999999999999")); got != "1" {
		t.Errorf("got %s", got)
	}
}
