package text

import (
	"fmt"
	"testing"
)

func TestHidden(t *testing.T) {
	if got := fmt.Sprint(Reverse("añ世")); got != "世ña" {
		t.Errorf("got %s", got)
	}
	if got := fmt.Sprint(Reverse("")); got != "" {
		t.Errorf("got %s", got)
	}
}
