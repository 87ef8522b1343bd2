package compat

import (
	"encoding/json"
	"fmt"
	"strings"
	"time"
)

// codeFields are the fields whose values are stable codes, and so facts too.
var codeFields = map[string]bool{
	"backend": true, "change": true, "check": true, "kind": true, "level": true, "mended[]": true,
	"reason": true, "role": true, "rule": true, "state": true, "trigger": true,
}

// addJSON notes the type of every field in the one object that a command printed.
func (f facts) addJSON(command, output string) error {
	var object map[string]any
	if err := json.Unmarshal([]byte(output), &object); err != nil {
		return fmt.Errorf("%s did not print one JSON object: %w", command, err)
	}
	for field, value := range object {
		f.addValue(command+" ."+field, value)
	}
	return nil
}

func (f facts) addValue(path string, value any) {
	switch value := value.(type) {
	case map[string]any:
		f.add(path, "object")
		for field, inner := range value {
			f.addValue(path+"."+field, inner)
		}
	case []any:
		f.add(path, "list")
		for _, item := range value {
			f.addValue(path+"[]", item)
		}
	case string:
		f.add(path, stringType(value))
		if codeFields[path[strings.LastIndex(path, ".")+1:]] {
			f.add(path+"="+value, present)
		}
	case float64:
		f.add(path, "number")
	case bool:
		f.add(path, "boolean")
	default:
		f.add(path, "null")
	}
}

func stringType(value string) string {
	_, err := time.Parse(time.RFC3339, value)
	if err == nil && strings.HasSuffix(value, "Z") {
		return "UTC time"
	}
	return "string"
}
